//! Starts the real binary on loopback, and talks to it as a user would.
//!
//! A server is a node on databases of its own when `cargo xtask test-cluster` offers them, and embedded otherwise, so
//! one test checks both stores. A test that is about one of them asks for it by name.

// The paths are spelt out because the load benchmark includes this file from elsewhere.
#[path = "harness/databases.rs"]
mod databases;
#[path = "harness/relay.rs"]
mod relay;

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use reqwest::Method;
use reqwest::blocking::{Client, RequestBuilder};
use serde_json::{Value, json};
use tempfile::TempDir;

pub(crate) use self::databases::Databases;
pub(crate) use self::relay::Relay;

const OPERATOR_KEY_OF_NODES: &str = "wlk_the0operator0key0of0nodes0under0test";

/// How long a test waits for what should take a moment.
pub(crate) const PATIENCE: Duration = Duration::from_secs(120);

/// Killed when dropped.
pub(crate) struct Server {
    pub(crate) url: String,
    pub(crate) grpc_url: String,
    process: Child,
    log: Arc<Mutex<String>>,
    home: Home,
    http: Client,
}

/// Where a server keeps what it records. It lasts for as long as any server that uses it.
#[derive(Clone)]
enum Home {
    Folder(Arc<TempDir>),
    Databases(Arc<Databases>),
}

impl Home {
    fn fresh() -> Self {
        if Databases::are_offered() {
            Self::Databases(Databases::fresh().into())
        } else {
            Self::Folder(TempDir::new().unwrap().into())
        }
    }
}

pub(crate) fn http_client() -> Client {
    wakeline_server::http::install_tls_provider();
    Client::builder().no_proxy().timeout(PATIENCE).build().unwrap()
}

pub(crate) fn wakeline() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_wakeline"));
    for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("WAKELINE_")) {
        command.env_remove(name);
    }
    command
}

/// Polls `look` until it gives something, and fails the test if it never does.
pub(crate) fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

impl Server {
    pub(crate) fn start() -> Self {
        Self::start_with(&[])
    }

    /// `flags` are added to `wakeline serve`.
    pub(crate) fn start_with(flags: &[&str]) -> Self {
        Self::launch(Home::fresh(), flags)
    }

    /// `zone` is a value of `TZ`.
    pub(crate) fn start_in_zone(zone: &str) -> Self {
        Self::launch_with(wakeline().env("TZ", zone), Home::fresh(), &[])
    }

    /// A server with a data folder, in every run.
    pub(crate) fn embedded() -> Self {
        Self::embedded_with(&[])
    }

    pub(crate) fn embedded_with(flags: &[&str]) -> Self {
        Self::launch(Home::Folder(TempDir::new().unwrap().into()), flags)
    }

    /// `command` runs the binary with what is added to it, which is `serve` and its flags.
    pub(crate) fn embedded_by(mut command: Command, data: Arc<TempDir>) -> Self {
        Self::launch_with(&mut command, Home::Folder(data), &[])
    }

    pub(crate) fn start_in(data: TempDir) -> Self {
        Self::launch(Home::Folder(data.into()), &[])
    }

    /// Nodes that start at the same moment on fresh databases. Their test must be `#[ignore]`d.
    pub(crate) fn nodes<const COUNT: usize>(flags: &[&str]) -> [Self; COUNT] {
        let home = Home::Databases(Databases::fresh().into());
        std::thread::scope(|scope| {
            [(); COUNT].map(|()| scope.spawn(|| Self::launch(home.clone(), flags))).map(|node| node.join().unwrap())
        })
    }

    /// One more node on this node's databases.
    pub(crate) fn another_node(&self, flags: &[&str]) -> Self {
        Self::launch(self.home.clone(), flags)
    }

    fn launch(home: Home, flags: &[&str]) -> Self {
        Self::launch_with(&mut wakeline(), home, flags)
    }

    fn launch_with(command: &mut Command, home: Home, flags: &[&str]) -> Self {
        command.args(["serve", "--listen", "127.0.0.1:0", "--grpc-listen", "127.0.0.1:0"]);
        match &home {
            Home::Folder(data) => command.arg("--data").arg(data.path()),
            Home::Databases(at) => {
                command.env("WAKELINE_OPERATOR_KEY", OPERATOR_KEY_OF_NODES);
                command.args(["--clickhouse", at.clickhouse.as_str(), "--postgres", at.postgres.as_str()])
            }
        };
        let mut process = command.args(flags).stderr(Stdio::piped()).spawn().unwrap();
        let (lines, log) = (BufReader::new(process.stderr.take().unwrap()).lines(), Arc::<Mutex<String>>::default());
        let sink = log.clone();
        std::thread::spawn(move || {
            lines.map_while(Result::ok).for_each(|line| sink.lock().unwrap().push_str(&(line + "\n")))
        });

        let http = http_client();
        let mut server = Self { url: String::new(), grpc_url: String::new(), process, log, home, http };
        [server.url, server.grpc_url] = ["HTTP ingest: ", "gRPC: "].map(|label| {
            eventually("the server's address", || {
                assert!(server.process.try_wait().unwrap().is_none(), "the server exited: {}", server.log());
                Some(server.log().split_once(label)?.1.split(['\n', '"']).next()?.to_owned())
            })
        });
        server
    }

    /// As after `kill -9`, on the same data, with no extra flags.
    pub(crate) fn crash_and_restart(self) -> Self {
        self.crash_and_restart_with(&[])
    }

    pub(crate) fn crash_and_restart_with(self, flags: &[&str]) -> Self {
        let home = self.home.clone();
        drop(self);
        Self::launch(home, flags)
    }

    /// Stops it with SIGTERM, which seals everything.
    pub(crate) fn stop(mut self) {
        self.signal("TERM");
        assert!(self.process.wait().unwrap().success(), "{}", self.log());
    }

    /// Stops it in good order, and starts it again on the same data.
    pub(crate) fn restart(self) -> Self {
        let home = self.home.clone();
        self.stop();
        Self::launch(home, &[])
    }

    /// `name` is such as `KILL` or `STOP`.
    pub(crate) fn signal(&self, name: &str) {
        let kill = format!("kill -s {name} {}", self.process_id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    /// Its requests carry the operator's key from now on, unless they have another.
    pub(crate) fn with_operator_key(mut self) -> Self {
        let key = [("x-api-key".parse().unwrap(), self.operator_key().parse().unwrap())];
        self.http = Client::builder().no_proxy().default_headers(key.into_iter().collect()).build().unwrap();
        self
    }

    pub(crate) fn process_id(&self) -> u32 {
        self.process.id()
    }

    pub(crate) fn is_embedded(&self) -> bool {
        matches!(self.home, Home::Folder(_))
    }

    pub(crate) fn data(&self) -> &Path {
        match &self.home {
            Home::Folder(data) => data.path(),
            Home::Databases(_) => panic!("a node has no data folder; start this test with `Server::embedded`"),
        }
    }

    pub(crate) fn operator_key(&self) -> String {
        match &self.home {
            Home::Folder(data) => std::fs::read_to_string(data.path().join("operator.key")).unwrap().trim().to_owned(),
            Home::Databases(_) => OPERATOR_KEY_OF_NODES.to_owned(),
        }
    }

    /// Whether `text` can be read anywhere in what keeps the settings, keys and notices.
    pub(crate) fn settings_hold(&self, text: &str) -> bool {
        let holds = |bytes: Vec<u8>| memchr::memmem::find(&bytes, text.as_bytes()).is_some();
        match &self.home {
            Home::Folder(data) => std::fs::read_dir(&**data)
                .unwrap()
                .filter_map(|file| std::fs::read(file.unwrap().path()).ok())
                .any(holds),
            Home::Databases(databases) => holds(databases.postgres_rows().into()),
        }
    }

    pub(crate) fn databases(&self) -> &Databases {
        match &self.home {
            Home::Databases(databases) => databases,
            Home::Folder(_) => panic!("an embedded server has no databases; start this test with `Server::nodes`"),
        }
    }

    pub(crate) fn log(&self) -> String {
        self.log.lock().unwrap().clone()
    }

    pub(crate) fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url))
    }

    /// The status and the JSON body of the answer, whatever it is.
    pub(crate) fn answer(request: RequestBuilder) -> (u16, Value) {
        let response = request.send().unwrap();
        (response.status().as_u16(), response.json().unwrap())
    }

    /// The JSON body of an answer that must be 200.
    pub(crate) fn ok(request: RequestBuilder) -> Value {
        let (status, body) = Self::answer(request);
        assert_eq!(status, 200, "{body}");
        body
    }

    pub(crate) fn get(&self, path: &str) -> Value {
        Self::ok(self.request(Method::GET, path))
    }

    pub(crate) fn post(&self, path: &str, body: &Value) -> Value {
        Self::ok(self.request(Method::POST, path).json(body))
    }

    pub(crate) fn put(&self, path: &str, body: &Value) -> Value {
        Self::ok(self.request(Method::PUT, path).json(body))
    }

    pub(crate) fn sql(&self, sql: &str) -> Vec<Value> {
        self.post("/api/v1/sql", &json!({ "sql": sql }))["rows"].as_array().unwrap().clone()
    }

    /// A `wakeline` command that talks to this server.
    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = wakeline();
        command.env("WAKELINE_URL", &self.url).args(arguments);
        command
    }

    /// Sends spans as OTLP JSON.
    pub(crate) fn export(&self, spans: &[Value]) -> Value {
        self.post("/v1/traces", &crate::spans::request(spans))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
