//! Google Cloud Storage, through its JSON API.

use async_trait::async_trait;
use http::Method;
use object_store::client::HttpRequest;
use object_store::gcp::{GcpCredentialProvider, GoogleCloudStorageBuilder};
use serde_json::Value;

use super::{Call, Entry, Fault, Page, Reply, Result, Service, StoreError, escaped, variable};

enum Credentials {
    /// An emulator takes none.
    None,
    Token(String),
    Provider(GcpCredentialProvider),
}

pub struct Gcs {
    bucket: String,
    base_url: String,
    credentials: Credentials,
}

impl Gcs {
    pub fn from_environment(bucket: &str) -> Result<Self> {
        let emulator = variable(&["STORAGE_EMULATOR_HOST"])
            .map(|host| if host.contains("://") { host } else { format!("http://{host}") });
        let credentials = match variable(&["GOOGLE_OAUTH_ACCESS_TOKEN"]) {
            Some(token) => Credentials::Token(token),
            None if emulator.is_some() => Credentials::None,
            None => {
                let builder = GoogleCloudStorageBuilder::from_env().with_bucket_name(bucket);
                // The variables of Terraform's own GCS backend, which hold a key or its path.
                let builder = match variable(&["GOOGLE_BACKEND_CREDENTIALS", "GOOGLE_CREDENTIALS"]) {
                    Some(key) if key.trim_start().starts_with('{') => builder.with_service_account_key(key),
                    Some(path) => builder.with_application_credentials(path),
                    None => builder,
                };
                // The library's message can quote the key.
                let unusable = |_| {
                    StoreError::new(
                        Fault::Denied,
                        "the Google credentials cannot be read: expected a service account key or a gcloud login, or set GOOGLE_OAUTH_ACCESS_TOKEN",
                    )
                };
                Credentials::Provider(builder.build().map_err(unusable)?.credentials().clone())
            }
        };
        Ok(Self {
            bucket: bucket.into(),
            base_url: emulator.unwrap_or("https://storage.googleapis.com".into()).trim_end_matches('/').into(),
            credentials,
        })
    }
}

#[async_trait]
impl Service for Gcs {
    fn base_url(&self) -> String {
        self.base_url.clone()
    }

    async fn sign(&self, request: &mut HttpRequest) -> Result<()> {
        let token = match &self.credentials {
            Credentials::None => return Ok(()),
            Credentials::Token(token) => token.clone(),
            Credentials::Provider(provider) => {
                provider.get_credential().await.map_err(StoreError::other)?.bearer.clone()
            }
        };
        request.headers_mut().insert("authorization", format!("Bearer {token}").parse().map_err(StoreError::other)?);
        Ok(())
    }

    fn list(&self, prefix: &str, history: bool) -> Call {
        let mut query = vec![("prefix", prefix.into())];
        query.extend(history.then(|| ("versions", "true".into())));
        Call { path: format!("/storage/v1/b/{}/o", self.bucket), query, ..Call::default() }
    }

    fn page(&self, reply: &str) -> Option<Page> {
        let listing: Value = serde_json::from_str(reply).ok().filter(|listing: &Value| {
            listing["kind"].as_str().is_some_and(|kind| kind.starts_with("storage#object"))
        })?;
        let entry = |item: &Value| {
            let generation = item["generation"].as_str()?;
            Some(Entry {
                key: item["name"].as_str()?.into(),
                size: item["size"].as_str()?.parse().ok()?,
                time: item["timeCreated"].as_str()?.parse().ok()?,
                // Without versioning, an overwrite since the listing would make the generation vanish.
                version: item.get("timeDeleted").map(|_| generation.into()),
                tag: generation.into(),
                current: item.get("timeDeleted").is_none(),
                soft_deleted: false,
            })
        };
        let entries = listing["items"].as_array().into_iter().flatten().map(entry).collect::<Option<_>>()?;
        Some(Page { entries, next: listing["nextPageToken"].as_str().map(|token| vec![("pageToken", token.into())]) })
    }

    fn object(&self, method: Method, key: &str, version: Option<&str>) -> Call {
        let mut call = Call { path: format!("/storage/v1/b/{}/o/{}", self.bucket, escaped(key)), ..Call::default() };
        call.query.extend(version.map(|generation| ("generation", generation.into())));
        if method == Method::GET {
            call.path.insert_str(0, "/download");
            call.query.push(("alt", "media".into()));
            // Otherwise the service inflates a gzipped object, and ignores a range.
            call.headers.push(("accept-encoding", "gzip".into()));
        }
        Call { method, ..call }
    }

    fn put(&self, key: &str, expected: Option<&str>) -> Call {
        let query = vec![
            ("uploadType", "media".into()),
            ("name", key.into()),
            ("ifGenerationMatch", expected.unwrap_or("0").into()),
        ];
        Call { method: Method::POST, path: format!("/upload/storage/v1/b/{}/o", self.bucket), query, ..Call::default() }
    }

    fn tag(&self, reply: &Reply) -> Option<String> {
        match reply.headers.get("x-goog-generation") {
            Some(generation) => Some(generation.to_str().ok()?.into()),
            None => Some(serde_json::from_slice::<Value>(&reply.body).ok()?["generation"].as_str()?.into()),
        }
    }
}
