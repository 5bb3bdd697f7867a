//! JUnit XML: a suite for each source, and a failed case for each finding at or above the threshold.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::{Report, Style, headline, text};

#[derive(Default)]
struct Suite {
    cases: Vec<String>,
    failures: usize,
    errors: usize,
}

fn escaped(text: &str) -> String {
    quick_xml::escape::escape(text::printable(text)).replace("##", "#&#35;")
}

fn case(source: &str, name: &str, body: &str) -> String {
    format!("    <testcase classname=\"{}\" name=\"{}\">{body}</testcase>\n", escaped(source), escaped(name))
}

pub fn write(report: &Report, style: &Style, out: &mut dyn Write) -> io::Result<()> {
    let mut suites: BTreeMap<&str, Suite> =
        report.sources.iter().map(|source| (&*source.source, Suite::default())).collect();
    for finding in &report.findings {
        let (suite, message) = (suites.entry(&finding.source).or_default(), escaped(&headline(finding)));
        let body = if finding.severity >= style.fail_on {
            suite.failures += 1;
            format!(
                "<failure type=\"{}\" message=\"{message}\">{}</failure>",
                finding.severity.name(),
                escaped(&finding.remedy)
            )
        } else {
            format!("<skipped message=\"{message}\"/>")
        };
        let role = serde_json::to_value(finding.role)?;
        suite.cases.push(case(
            &finding.source,
            &format!("{} {} ({})", finding.rule, finding.place(), role.as_str().unwrap_or_default()),
            &body,
        ));
    }
    for problem in &report.errors {
        let suite = suites.entry(&problem.source).or_default();
        suite.errors += 1;
        suite.cases.push(case(
            &problem.source,
            "can be read",
            &format!("<error message=\"{}\"/>", escaped(&problem.message)),
        ));
    }
    for (source, suite) in suites.iter_mut().filter(|(_, suite)| suite.cases.is_empty()) {
        suite.cases.push(case(source, "holds no unaccepted secret", ""));
    }
    let counts = |suites: &[&Suite]| {
        let sum = |count: fn(&Suite) -> usize| suites.iter().map(|suite| count(suite)).sum::<usize>();
        format!(
            "tests=\"{}\" failures=\"{}\" errors=\"{}\"",
            sum(|suite| suite.cases.len()),
            sum(|suite| suite.failures),
            sum(|suite| suite.errors)
        )
    };
    writeln!(
        out,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"tfscrub\" {}>",
        counts(&suites.values().collect::<Vec<_>>())
    )?;
    for (source, suite) in &suites {
        writeln!(
            out,
            "  <testsuite name=\"{}\" {}>\n{}  </testsuite>",
            escaped(source),
            counts(&[suite]),
            suite.cases.concat()
        )?;
    }
    writeln!(out, "</testsuites>")
}
