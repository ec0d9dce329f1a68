//! OpenID Connect, with the test as the browser and as the proxy that has the public address.

use reqwest::Url;
use reqwest::blocking::{Client, Response};
use serde_json::{Value, json};

use super::identity_provider::{CLIENT_ID, CLIENT_SECRET, IdentityProvider, new_signing_key};
use super::{Actor, cookie, new_person, output_of};
use crate::harness::Server;

pub(crate) struct Setup {
    pub(crate) server: Server,
    pub(crate) flags: Vec<String>,
    provider: IdentityProvider,
    browser: Client,
}

fn location(response: &Response) -> &str {
    response.headers()["location"].to_str().unwrap()
}

impl Setup {
    pub(crate) fn start(more_flags: &[&str]) -> Self {
        let provider = IdentityProvider::start();
        let flags = ["--public-url", "https://wakeline.example", "--oidc-issuer", &provider.issuer];
        let client = ["--oidc-client-id", CLIENT_ID, "--oidc-client-secret", CLIENT_SECRET];
        let flags = [&flags, &client, more_flags].concat();
        let (server, flags) = (Server::start_with(&flags), flags.into_iter().map(String::from).collect());
        let browser = Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).build().unwrap();
        Self { server, flags, provider, browser }
    }

    /// The browser with its cookie, and where the provider sends it.
    pub(crate) fn set_out(&self, next: &str, claims: &Value) -> (Actor, Url) {
        let start = self.browser.get(format!("{}/api/v1/auth/oidc/start", self.server.url));
        let start = start.query(&[("next", next)]).send().unwrap();
        (
            Actor::with_cookie(&start, "wakeline_sign_on"),
            self.provider.authorize(&location(&start).parse().unwrap(), claims),
        )
    }

    pub(crate) fn come_back(&self, browser: &Actor, back: &Url) -> Response {
        let path = back.as_str().strip_prefix("https://wakeline.example").unwrap();
        let request = self.browser.get(format!("{}{path}", self.server.url)).header("sec-fetch-site", "cross-site");
        request.header(browser.0, &browser.1).send().unwrap()
    }

    /// The role that `claims` lead to, or why they lead to none.
    fn sign_on(&self, claims: &Value) -> Result<String, String> {
        let (browser, back) = self.set_out("/", claims);
        let arrival = self.come_back(&browser, &back);
        if let Some(why) = location(&arrival).strip_prefix("/?sign_on_error=") {
            assert_eq!(cookie(&arrival, "wakeline_session"), None);
            return Err(why.into());
        }
        let session = Actor::with_cookie(&arrival, "wakeline_session").get(&self.server, "/api/v1/auth/session");
        Ok(session["caller"]["role"].as_str().unwrap().into())
    }
}

#[test]
fn only_those_who_were_added_get_in_and_only_from_their_first_account() {
    let setup = Setup::start(&[]);
    let oncall = json!({"email": "OnCall@example.com"});
    assert_eq!(setup.sign_on(&oncall), Err("not_invited".into()));
    let add = ["users", "add", "oncall@example.com", "--sso", "--role", "member"];
    assert_eq!(output_of(&setup.server, &setup.server.operator_key(), &add), "");
    assert_eq!(setup.sign_on(&oncall), Ok("member".into()));
    assert_eq!(setup.sign_on(&json!({"email": "oncall@example.com", "sub": "2"})), Err("not_invited".into()));
    assert!(!setup.server.log().contains(CLIENT_SECRET));
}

#[test]
fn a_welcome_domain_gives_viewers_if_the_address_is_verified_and_has_no_password() {
    let setup = Setup::start(&["--oidc-viewer-domains", "example.com"]);
    new_person(&setup.server, "boss@example.com", "admin", None);
    for (claims, outcome) in [
        (json!({"email": "new@example.com"}), Ok("viewer")),
        (json!({"sub": "terse", "email_verified": null}), Ok("viewer")),
        (json!({"sub": "not terse", "email_verified": null}), Err("provider")),
        (json!({"email": "new@not-example.com"}), Err("not_invited")),
        (json!({"email": "boss@example.com"}), Err("not_invited")),
        (json!({"email": "other@example.com", "email_verified": false}), Err("unverified")),
    ] {
        assert_eq!(setup.sign_on(&claims).as_deref().map_err(String::as_str), outcome, "{claims}");
    }
}

#[test]
fn an_id_token_with_any_flaw_is_refused_and_the_log_names_it() {
    let mut setup = Setup::start(&["--oidc-viewer-domains", "example.com"]);
    let refused = |setup: &Setup, mut claims: Value, flaw: &str| {
        claims["email"] = "new@example.com".into();
        assert_eq!(setup.sign_on(&claims), Err("provider".into()), "{claims}");
        crate::harness::eventually(flaw, || setup.server.log().contains(flaw).then_some(()));
    };
    refused(&setup, json!({"iss": "https://other.example"}), "another issuer");
    refused(&setup, json!({"aud": "other"}), "another client");
    refused(&setup, json!({"aud": [CLIENT_ID, "other"], "azp": "other"}), "another client");
    refused(&setup, json!({"exp": 1}), "has expired");
    refused(&setup, json!({"nonce": "old"}), "another sign-on");
    setup.provider.key = new_signing_key();
    refused(&setup, json!({}), "is not signed");
}

#[test]
fn the_way_back_works_once_in_the_browser_that_set_out_and_stays_on_this_site() {
    let setup = Setup::start(&["--oidc-viewer-domains", "example.com"]);
    let claims = json!({"email": "new@example.com"});
    let ((browser, back), (other_browser, _)) =
        (setup.set_out("/tasks?range=1h", &claims), setup.set_out("/", &claims));
    let lands = |browser| location(&setup.come_back(browser, &back)).to_owned();
    assert_eq!(
        [&Actor::nobody(), &other_browser, &browser, &browser].map(lands),
        ["/?sign_on_error=expired", "/?sign_on_error=expired", "/tasks?range=1h", "/?sign_on_error=provider"]
    );
    for elsewhere in ["https://example.com", "//example.com", "/\\example.com", "/\t/example.com"] {
        let (browser, back) = setup.set_out(elsewhere, &claims);
        assert_eq!(location(&setup.come_back(&browser, &back)), "/");
    }
}
