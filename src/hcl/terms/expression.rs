//! Reduces one expression or template to a term.

use std::sync::Arc;

use hcl_edit::expr::{Conditional, Expression, ForExpr, FuncCall, Object, ObjectKey, Traversal, TraversalOperator};
use hcl_edit::template::{Directive, Element};
use hcl_edit::{Decorated, Number};
use serde_json::Value as Json;

use super::{MAX_TERM_DEPTH, Selector, Term, TermsByName};
use crate::hcl::contents::check_nesting;

/// The parser recurses, and its time grows with the square of an object's size, so it is given no more at once.
const MAX_PARSED_BYTES: usize = 128 << 10;

pub(super) fn may_be_parsed(text: &str) -> bool {
    text.len() <= MAX_PARSED_BYTES && check_nesting(text).is_ok()
}

pub fn parse_expression(text: &str) -> Term {
    if !may_be_parsed(text) {
        return Term::Unread;
    }
    hcl_edit::parser::parse_expr(text).map_or(Term::Unread, |parsed| TermBuilder::default().expression(&parsed))
}

/// The variable of a `for` expression, or the iterator of a dynamic block.
struct BoundName {
    name: String,
    value: Arc<Term>,
}

/// Replaces each bound name with what it stands for, so that the references left over are the module's own.
#[derive(Default)]
pub(super) struct TermBuilder {
    bound: Vec<BoundName>,
    depth: usize,
}

impl TermBuilder {
    /// Builds a term that lies inside the current one.
    pub fn nested(&mut self, build: impl FnOnce(&mut Self) -> Term) -> Term {
        if self.depth >= MAX_TERM_DEPTH {
            return Term::Unread;
        }
        self.depth += 1;
        let term = build(self);
        self.depth -= 1;
        term
    }

    /// Builds the content of a dynamic block.
    pub fn with_iterator<T>(&mut self, name: &str, for_each: Term, build: impl FnOnce(&mut Self) -> T) -> T {
        let iterator = Term::Object(TermsByName::from([("value".to_owned(), for_each.select(Selector::Every))]));
        self.with_name(name, iterator, build)
    }

    fn with_name<T>(&mut self, name: &str, value: Term, build: impl FnOnce(&mut Self) -> T) -> T {
        self.bound.push(BoundName { name: name.to_owned(), value: Arc::new(value) });
        let built = build(self);
        self.bound.pop();
        built
    }

    pub fn expression(&mut self, expression: &Expression) -> Term {
        self.nested(|this| match expression {
            Expression::Null(_) => Term::Literal(Json::Null),
            Expression::Bool(flag) => Term::Literal(Json::Bool(*flag.value())),
            Expression::Number(number) => Term::Literal(json_number(number.value())),
            Expression::String(text) => Term::Literal(text.as_str().into()),
            Expression::Array(items) => Term::List(items.iter().map(|item| this.expression(item)).collect()),
            Expression::Object(object) => this.object(object),
            Expression::StringTemplate(template) => this.template(template.iter()),
            Expression::HeredocTemplate(heredoc) => this.template(heredoc.template.iter()),
            Expression::Parenthesis(inner) => this.expression(inner.inner()),
            Expression::Variable(name) => this.variable(name.as_str()),
            Expression::Conditional(conditional) => this.conditional(conditional),
            Expression::FuncCall(call) => this.call(call),
            Expression::Traversal(traversal) => this.traversal(traversal),
            Expression::UnaryOp(operation) => Term::Influenced(vec![this.expression(&operation.expr)]),
            Expression::BinaryOp(operation) => {
                Term::Influenced(vec![this.expression(&operation.lhs_expr), this.expression(&operation.rhs_expr)])
            }
            Expression::ForExpr(for_expression) => this.for_expression(for_expression),
        })
    }

    fn variable(&self, name: &str) -> Term {
        match self.bound.iter().rfind(|bound| bound.name == name) {
            Some(bound) => Term::Selected { from: bound.value.clone(), path: Vec::new() },
            None => Term::Reference(vec![Selector::Name(name.to_owned())]),
        }
    }

    fn object(&mut self, object: &Object) -> Term {
        let mut fields = TermsByName::new();
        let mut under_computed_keys = Vec::new();
        for (key, value) in object.iter() {
            let key = match key {
                ObjectKey::Ident(name) => Term::Literal(name.as_str().into()),
                ObjectKey::Expression(key) => self.expression(key),
            };
            let value = self.expression(value.expr());
            match literal_text(&key) {
                Some(key) => _ = fields.insert(key, value),
                None => under_computed_keys.push(influenced(Term::Collection(Box::new(value)), vec![key])),
            }
        }
        if under_computed_keys.is_empty() {
            return Term::Object(fields);
        }
        under_computed_keys.push(Term::Object(fields));
        Term::Merged(under_computed_keys)
    }

    fn conditional(&mut self, conditional: &Conditional) -> Term {
        match self.expression(&conditional.cond_expr) {
            Term::Literal(Json::Bool(true)) => self.expression(&conditional.true_expr),
            Term::Literal(Json::Bool(false)) => self.expression(&conditional.false_expr),
            condition => {
                let branches = vec![self.expression(&conditional.true_expr), self.expression(&conditional.false_expr)];
                influenced(Term::Either(branches), vec![condition])
            }
        }
    }

    fn for_expression(&mut self, expression: &ForExpr) -> Term {
        // With a condition, we cannot tell which of the elements are kept.
        let selector = if expression.cond.is_some() { Selector::Any } else { Selector::Every };
        let element = self.expression(&expression.intro.collection_expr).select(selector);
        self.with_name(expression.intro.value_var.as_str(), element, |this| {
            let mut value = this.expression(&expression.value_expr);
            if expression.grouping {
                value = Term::Collection(Box::new(value));
            }
            let condition = expression.cond.iter().map(|condition| &condition.expr);
            let influences = condition.chain(&expression.key_expr).map(|other| this.expression(other)).collect();
            influenced(Term::Collection(Box::new(value)), influences)
        })
    }

    fn traversal(&mut self, traversal: &Traversal) -> Term {
        let start = self.expression(&traversal.expr);
        self.apply(start, &traversal.operators)
    }

    fn apply(&mut self, mut term: Term, mut operators: &[Decorated<TraversalOperator>]) -> Term {
        let mut computed_keys = Vec::new();
        while let Some((operator, rest)) = operators.split_first() {
            operators = rest;
            term = match operator.value() {
                TraversalOperator::GetAttr(name) => term.select(Selector::Name(name.as_str().to_owned())),
                TraversalOperator::LegacyIndex(index) => term.select(Selector::Key(index.value().to_string())),
                TraversalOperator::Index(key) => {
                    let key = self.expression(key);
                    let selector = selector_for(&key);
                    if selector == Selector::Any {
                        computed_keys.push(key);
                    }
                    term.select(selector)
                }
                splat @ (TraversalOperator::AttrSplat(_) | TraversalOperator::FullSplat(_)) => {
                    let (on_each, on_result) = rest.split_at(operators_under_splat(splat, rest));
                    let element = self.nested(|this| this.apply(term.select(Selector::Splat), on_each));
                    let result = self.nested(|this| this.apply(Term::Collection(Box::new(element)), on_result));
                    return influenced(result, computed_keys);
                }
            };
        }
        influenced(term, computed_keys)
    }

    fn call(&mut self, call: &FuncCall) -> Term {
        let mut arguments: Vec<_> = call.args.iter().map(|argument| self.expression(argument)).collect();
        if call.args.expand_final()
            && let Some(last) = arguments.pop()
        {
            arguments.push(last.select(Selector::Every));
        }
        if call.name.is_namespaced() { Term::Computed(arguments) } else { function(call.name.name.as_str(), arguments) }
    }

    /// A string of the JSON syntax.
    pub fn template_text(&mut self, text: &str) -> Term {
        if !text.contains("${") && !text.contains("%{") {
            return Term::Literal(text.into());
        }
        if !may_be_parsed(text) {
            return Term::Unread;
        }
        hcl_edit::parser::parse_template(text).map_or(Term::Unread, |template| self.template(template.iter()))
    }

    fn template<'e>(&mut self, elements: impl Iterator<Item = &'e Element>) -> Term {
        let elements: Vec<_> = elements.collect();
        let mut parts = Vec::new();
        for (index, element) in elements.iter().enumerate() {
            parts.push(match element {
                Element::Literal(text) => {
                    Term::Literal(stripped(text, elements[..index].last(), elements.get(index + 1)).into())
                }
                Element::Interpolation(interpolation) => self.expression(&interpolation.expr),
                Element::Directive(directive) => self.nested(|this| this.directive(directive)),
            });
        }
        // A template that is one interpolation gives that value as it is, whatever its type.
        if let [Element::Interpolation(_)] = elements[..] {
            return parts.remove(0);
        }
        match parts.iter().map(literal_text).collect::<Option<String>>() {
            Some(text) => Term::Literal(text.into()),
            None => Term::Computed(parts),
        }
    }

    fn directive(&mut self, directive: &Directive) -> Term {
        match directive {
            Directive::If(directive) => {
                let mut branches = vec![self.template(directive.if_expr.template.iter())];
                if let Some(otherwise) = &directive.else_expr {
                    branches.push(self.template(otherwise.template.iter()));
                }
                influenced(Term::Either(branches), vec![self.expression(&directive.if_expr.cond_expr)])
            }
            Directive::For(directive) => {
                let header = &directive.for_expr;
                let element = self.expression(&header.collection_expr).select(Selector::Every);
                self.with_name(header.value_var.as_str(), element, |this| this.template(header.template.iter()))
            }
        }
    }
}

/// What one of Terraform's own functions does with its arguments.
fn function(name: &str, mut arguments: Vec<Term>) -> Term {
    match name {
        "sensitive" if arguments.len() == 1 => Term::Marked(Box::new(arguments.remove(0))),
        "merge" | "nonsensitive" | "tomap" | "tostring" => Term::Merged(arguments),
        "try" | "coalesce" | "coalescelist" => Term::Either(arguments),
        "concat" | "compact" | "distinct" | "reverse" | "setunion" | "sort" | "tolist" | "toset" | "values" => {
            let elements = arguments.into_iter().map(|argument| argument.select(Selector::Every));
            Term::Collection(Box::new(Term::Merged(elements.collect())))
        }
        "lookup" | "element" | "one" if !arguments.is_empty() => {
            let selector = arguments.get(1).filter(|_| name == "lookup").map_or(Selector::Any, selector_for);
            let mut results = vec![arguments.remove(0).select(selector)];
            // What follows the key is the default.
            results.extend(arguments.drain(arguments.len().min(1)..));
            influenced(Term::Merged(results), arguments)
        }
        "keys" | "issensitive" => Term::OPAQUE,
        "md5" | "sha1" | "sha256" | "sha512" | "base64sha256" | "base64sha512" | "bcrypt" | "uuidv5" | "length"
        | "can" | "contains" | "startswith" | "endswith" | "strcontains" => Term::Influenced(arguments),
        _ => Term::Computed(arguments),
    }
}

/// `term`, in its own shape, with what else decides its value.
fn influenced(term: Term, influences: Vec<Term>) -> Term {
    if influences.is_empty() { term } else { Term::Merged(vec![term, Term::Influenced(influences)]) }
}

fn selector_for(key: &Term) -> Selector {
    literal_text(key).map_or(Selector::Any, Selector::Key)
}

/// A literal as a template or a key spells it.
fn literal_text(term: &Term) -> Option<String> {
    match term {
        Term::Literal(Json::String(text)) => Some(text.clone()),
        Term::Literal(value) if !value.is_null() => Some(value.to_string()),
        _ => None,
    }
}

fn json_number(number: &Number) -> Json {
    number.as_i64().map(Json::from).or(number.as_u64().map(Json::from)).unwrap_or_else(|| number.as_f64().into())
}

/// How many of the operators after a splat apply to each element. After the older `.*`, an index applies to the result.
fn operators_under_splat(splat: &TraversalOperator, rest: &[Decorated<TraversalOperator>]) -> usize {
    let is_full = matches!(splat, TraversalOperator::FullSplat(_));
    rest.iter().take_while(|operator| is_full || !matches!(operator.value(), TraversalOperator::Index(_))).count()
}

/// A template's text without the white space that a `~` in a neighbouring interpolation removes.
fn stripped<'t>(mut text: &'t str, previous: Option<&&Element>, next: Option<&&Element>) -> &'t str {
    if previous.and_then(|element| element.as_interpolation()).is_some_and(|previous| previous.strip.strip_end()) {
        text = text.trim_start();
    }
    if next.and_then(|element| element.as_interpolation()).is_some_and(|next| next.strip.strip_start()) {
        text = text.trim_end();
    }
    text
}
