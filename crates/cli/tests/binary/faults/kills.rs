//! `kill -9` under load, aimed at each kind of work in turn. `WAKELINE_TEST_KILLS` sets the number of rounds.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader};
use std::process::Child;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, channel};
use std::thread::sleep;
use std::time::{Duration, Instant};

use itertools::Itertools;
use reqwest::blocking::Client;

use super::*;
use crate::spans::{just_now, request, span};

/// What the store's debug log says it is in the middle of. `ingest` stands for none of the others.
const PHASES: [&str; 5] = ["ingest", "sealing", "compaction", "erasing", "recovery"];
const SPANS_PER_REQUEST: u64 = 12;

/// A server whose log is read line by line, from its first.
struct Victim {
    process: Child,
    lines: Receiver<String>,
    /// Begun and not ended, outermost first.
    phases: Vec<&'static str>,
    url: Option<String>,
}

/// How long each phase took when it last ended.
type Durations = BTreeMap<&'static str, Duration>;

impl Victim {
    fn spawn(data: &Data) -> Self {
        let mut command = wakeline();
        command.args(SERVE).arg(data.0.path()).env("WAKELINE_LOG", "warn,wakeline=debug,sqlx=error");
        let mut process = command.stderr(Stdio::piped()).spawn().unwrap();
        let (log, (sink, lines)) = (BufReader::new(process.stderr.take().unwrap()), channel());
        std::thread::spawn(move || log.lines().map_while(Result::ok).try_for_each(|line| sink.send(line)));
        Self { process, lines, phases: Vec::new(), url: None }
    }

    /// Retention rewrites segments too, and that counts as erasing.
    fn phase(&self) -> &'static str {
        self.phases.first().unwrap_or(&"ingest")
    }

    fn hear(&mut self, line: &str, durations: &mut Durations) {
        assert!(!line.contains("ERROR") && !line.contains("WARN"), "{line}");
        for phase in PHASES {
            if line.ends_with(&format!("{phase} begins")) {
                self.phases.push(phase);
            } else if let Some((_, micros)) = line.split_once(&format!("{phase} ends micros=")) {
                assert_eq!(self.phases.pop(), Some(phase));
                durations.insert(phase, Duration::from_micros(micros.parse().unwrap()));
            }
        }
        self.url = self.url.take().or_else(|| Some(line.split_once("HTTP ingest: ")?.1.to_owned()));
    }

    /// Catches up with the log first, so that it returns while `is_there` holds.
    fn read_until(&mut self, durations: &mut Durations, is_there: impl Fn(&Self) -> bool) {
        let deadline = Instant::now() + Duration::from_secs(300);
        loop {
            let line = match self.lines.try_recv() {
                Err(_) if is_there(self) => return,
                waiting => waiting.or_else(|_| self.lines.recv_timeout(deadline - Instant::now())).unwrap(),
            };
            self.hear(&line, durations);
        }
    }

    /// Returns the phase that it died in.
    fn kill(&mut self, durations: &mut Durations) -> &'static str {
        self.process.kill().unwrap();
        while let Ok(line) = self.lines.recv() {
            self.hear(&line, durations);
        }
        self.phase()
    }
}

impl Drop for Victim {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// Each span that is to be kept has a number of its own, as its id and as its input tokens.
#[derive(Default)]
struct Ledger {
    last_span: u64,
    /// By number, with their tasks.
    acknowledged: BTreeMap<u64, u64>,
    /// Requests that got no answer. They are sent again, as an exporter would.
    in_doubt: Vec<Vec<(u64, u64)>>,
    resent: usize,
}

impl Ledger {
    /// Most spans go to recent tasks, which may have been sealed, and a few to any task at all.
    fn next_request(&mut self, random: &mut fastrand::Rng) -> Vec<(u64, u64)> {
        self.in_doubt.pop().inspect(|_| self.resent += 1).unwrap_or_else(|| {
            let (first, newest) = (self.last_span + 2, self.last_span / 4 + 1);
            self.last_span += SPANS_PER_REQUEST;
            let mut task = || {
                let oldest = if random.u8(..) < 8 { 1 } else { newest.saturating_sub(20).max(1) };
                random.u64(oldest..=newest)
            };
            (first..first + SPANS_PER_REQUEST).map(|number| (number, task())).collect()
        })
    }

    /// The count, the sum and the distinct ids together leave no room for a span that is lost or there twice.
    fn check(&self, http: &Client, url: &str) {
        let sql = |sql: String| {
            Server::ok(http.post(format!("{url}/api/v1/sql")).json(&json!({ "sql": sql })))["rows"][0].clone()
        };
        let in_doubt = self.in_doubt.iter().flatten().map(|(number, _)| number).chain([&0]).join(", ");
        let found = sql(format!(
            "select count(*) as spans, count(distinct step_id) as ids, coalesce(sum(input_tokens), 0) as sum,
             count(distinct task_id) as tasks from steps where input_tokens not in ({in_doubt})"
        ));
        let (spans, sum) = (self.acknowledged.len(), self.acknowledged.keys().sum::<u64>());
        let tasks = self.acknowledged.values().collect::<BTreeSet<_>>().len();
        assert_eq!(found, json!({"spans": spans, "ids": spans, "sum": sum, "tasks": tasks}));
        let rows = sql("select count(*) as tasks, count(distinct task_id) as ids from tasks".into());
        assert_eq!(rows["tasks"], rows["ids"], "a task is there twice");
    }
}

fn send_until_killed(
    http: &Client,
    url: &str,
    ledger: &Mutex<Ledger>,
    is_over: &AtomicBool,
    mut random: fastrand::Rng,
) {
    while !is_over.load(Ordering::Relaxed) {
        let numbers = ledger.lock().unwrap().next_request(&mut random);
        let call = |&(number, task): &(u64, u64)| {
            span(task, number, 0..1, json!({"gen_ai.operation.name": "chat", "gen_ai.usage.input_tokens": number}))
        };
        let mut spans = just_now(numbers.iter().map(call).collect());
        // It is dated long ago, which gives retention something to delete from each segment.
        spans.push(span(u64::MAX - numbers[0].0, 1, 0..1, json!({})));
        let Ok(answer) = http.post(format!("{url}/v1/traces")).json(&request(&spans)).send() else {
            return ledger.lock().unwrap().in_doubt.push(numbers);
        };
        assert_eq!(answer.status(), 200);
        ledger.lock().unwrap().acknowledged.extend(numbers);
        sleep(Duration::from_millis(random.u64(..30)));
    }
}

/// A backup seals, and a change of settings wakes compaction and retention.
fn stir_until_killed(http: &Client, url: &str, is_over: &AtomicBool) {
    let settings = json!({"retention": {"task_days": 1}});
    while !is_over.load(Ordering::Relaxed) {
        for _ in 0..3 {
            sleep(Duration::from_millis(50));
            let _ = http.get(format!("{url}/api/v1/backup")).send();
        }
        let _ = http.put(format!("{url}{SETTINGS}")).json(&settings).send();
    }
}

#[test]
fn every_acknowledged_span_is_there_once_whatever_a_kill_interrupts() {
    let rounds = long_form("WAKELINE_TEST_KILLS").unwrap_or(PHASES.len() as u64);
    let (data, ledger, http) = (Data::new(), Mutex::<Ledger>::default(), crate::harness::http_client());
    let (mut random, mut durations) = (fastrand::Rng::with_seed(9), Durations::new());
    let mut kills = PHASES.map(|phase| (phase, 0));
    // A kill may come just after its phase has ended, so it goes on until each phase has had one.
    while kills.iter().map(|(_, count)| count).sum::<u64>() < rounds || kills.iter().any(|(_, count)| *count == 0) {
        let (aim, _) = *kills.iter().min_by_key(|(_, count)| *count).unwrap();
        assert!(kills.iter().all(|(_, count)| *count < rounds + 50), "no kill lands in {aim}");
        let (mut victim, is_over) = (Victim::spawn(&data), AtomicBool::new(false));
        let landed = std::thread::scope(|scope| {
            if aim != "recovery" {
                victim.read_until(&mut durations, |victim| victim.url.is_some());
                let (url, http, ledger, is_over) = (victim.url.clone().unwrap(), &http, &ledger, &is_over);
                ledger.lock().unwrap().check(http, &url);
                for (url, random) in [(url.clone(), random.fork()), (url.clone(), random.fork())] {
                    scope.spawn(move || send_until_killed(http, &url, ledger, is_over, random));
                }
                scope.spawn(move || stir_until_killed(http, &url, is_over));
                sleep(Duration::from_millis(random.u64(..300)));
            }
            // However this ends, the other threads must.
            let aimed = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
                victim.read_until(&mut durations, |victim| {
                    victim.phase() == aim || aim == "recovery" && victim.url.is_some()
                });
                sleep(durations.get(aim).copied().unwrap_or_default().mul_f64(random.f64()));
                victim.kill(&mut durations)
            }));
            is_over.store(true, Ordering::Relaxed);
            aimed.unwrap()
        });
        kills.iter_mut().filter(|(phase, _)| *phase == landed).for_each(|(_, count)| *count += 1);
    }

    let (server, ledger) = (data.serve(), ledger.into_inner().unwrap());
    ledger.check(&http, &server.url);
    server.put(SETTINGS, &json!({"retention": {"task_days": 1}}));
    let expired = "select count(*) as n from tasks where task_id like '0000000000000000ffff%'";
    eventually("retention to finish", || (server.sql(expired)[0]["n"] == 0).then_some(()));
    // Summaries made afresh show that the records, too, are all there.
    summarise_again(&server);
    ledger.check(&http, &server.url);
    server.stop();
    data.assert_sound();
    println!("kills: {kills:?}; spans acknowledged: {}; requests resent: {}", ledger.acknowledged.len(), ledger.resent);
}
