//! `wakeline keys`, `wakeline users` and `wakeline projects`.
//!
//! A new secret is all that goes to standard output, so that a script can capture it.

use std::io::Write;

use clap::Subcommand;
use itertools::Itertools;
use reqwest::Method;
use serde_json::{Value, json};
use wakeline_answers::{Column, Line, Table, printable};

use crate::client::ServerArgs;
use crate::output;

#[derive(clap::Args)]
pub(crate) struct Args<Action: Subcommand> {
    #[command(subcommand)]
    action: Action,
    /// Print the server's answer as JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(Subcommand)]
pub(crate) enum Keys {
    /// Create a key, and print it this once
    Create {
        /// What it is for
        name: String,
        #[arg(long, value_parser = ["ingest", "read", "admin"], default_value = "ingest")]
        role: String,
        /// Its project, created if need be [default: your own key's, or else `default`]
        #[arg(long)]
        project: Option<String>,
        /// Let it reach every project
        #[arg(long, conflicts_with = "project")]
        all_projects: bool,
    },
    /// List keys
    List,
    /// Revoke a key, at once
    Revoke {
        /// As the list shows it
        id: String,
    },
}

pub(crate) fn keys(args: &Args<Keys>) -> anyhow::Result<()> {
    match &args.action {
        Keys::Create { name, role, project, all_projects } => {
            let new = json!({"name": name, "role": role, "project": project, "all_projects": all_projects});
            let created = args.ask(Method::POST, &["keys"], Some(new))?;
            let admin = &created["first_admin"];
            if !admin.is_null() && !args.json {
                eprintln!(
                    "From now on this server asks for a key or a sign-in. Here is its first admin, shown only this \
                     once:\n\n  user: {}\n  one-time password: {}\n\nAnd the key:",
                    cell(&admin["name"]),
                    cell(&admin["one_time_password"])
                );
            }
            args.print_secret(&created, "secret")
        }
        Keys::List => args.list("keys", &["id", "name", "role", "project", "created_by", "created_at"]),
        Keys::Revoke { id } => args.ask(Method::DELETE, &["keys", id], None).map(drop),
    }
}

const PEOPLES_ROLES: [&str; 3] = ["viewer", "member", "admin"];

#[derive(Subcommand)]
pub(crate) enum Users {
    /// Add a person, and print their one-time password
    Add {
        /// For single sign-on, their e-mail address
        name: String,
        #[arg(long, value_parser = PEOPLES_ROLES, default_value = "viewer")]
        role: String,
        /// The only project that they see [default: all]
        #[arg(long)]
        project: Option<String>,
        /// They sign in at the identity provider, and have no password
        #[arg(long)]
        sso: bool,
        /// Read their password from standard input
        #[arg(long, conflicts_with = "sso")]
        password_stdin: bool,
    },
    /// List people
    List,
    /// Change a person's role and project
    Set {
        name: String,
        #[arg(long, value_parser = PEOPLES_ROLES)]
        role: String,
        /// The only project that they see
        #[arg(long, required_unless_present = "all_projects")]
        project: Option<String>,
        /// Let them see every project
        #[arg(long, conflicts_with = "project")]
        all_projects: bool,
    },
    /// Sign a person out everywhere, and print a one-time password for them
    ResetPassword { name: String },
    /// Remove a person
    Remove { name: String },
}

pub(crate) fn users(args: &Args<Users>) -> anyhow::Result<()> {
    let answer = match &args.action {
        Users::Add { name, role, project, sso, password_stdin } => {
            let typed = password_stdin.then(|| std::io::read_to_string(std::io::stdin())).transpose()?;
            let password = typed.as_deref().map(|typed| typed.trim_end_matches(['\r', '\n']));
            let new =
                json!({"name": name, "role": role, "project": project, "single_sign_on": sso, "password": password});
            args.ask(Method::POST, &["users"], Some(new))?
        }
        Users::List => return args.list("users", &["name", "role", "project", "kind", "signed_in_at"]),
        Users::Set { name, role, project, .. } => {
            args.ask(Method::PUT, &["users", name], Some(json!({"role": role, "project": project})))?
        }
        Users::ResetPassword { name } => args.ask(Method::POST, &["users", name, "password-reset"], None)?,
        Users::Remove { name } => args.ask(Method::DELETE, &["users", name], None)?,
    };
    args.print_secret(&answer, "one_time_password")
}

#[derive(Subcommand)]
pub(crate) enum Projects {
    /// Create a project, unless it exists
    Create { name: String },
    /// List the projects that you may see
    List,
}

pub(crate) fn projects(args: &Args<Projects>) -> anyhow::Result<()> {
    match &args.action {
        Projects::Create { name } => args.ask(Method::POST, &["projects"], Some(json!({"name": name}))).map(drop),
        Projects::List => args.list("projects", &["name", "tasks", "last_started_at"]),
    }
}

impl<Action: Subcommand> Args<Action> {
    /// With `--json`, this prints the answer, and nothing else does.
    fn ask(&self, method: Method, path: &[&str], body: Option<Value>) -> anyhow::Result<Value> {
        let client = self.server.client()?;
        let answer = client.json(body.iter().fold(client.request(method, path), |request, body| request.json(body)))?;
        if self.json && !answer.is_null() {
            output::print_json(&serde_json::to_vec(&answer)?)?;
        }
        Ok(answer)
    }

    fn print_secret(&self, answer: &Value, field: &str) -> anyhow::Result<()> {
        if let Some(secret) = answer[field].as_str().filter(|_| !self.json) {
            writeln!(std::io::stdout(), "{secret}")?;
        }
        Ok(())
    }

    fn list(&self, path: &str, fields: &[&str]) -> anyhow::Result<()> {
        let client = self.server.client()?;
        output::show(self.json, &client.json(client.request(Method::GET, &[path]))?, |rows, page| {
            let shown = |row: &Value, field: &str| match (&row[field], field) {
                (Value::Null, "project") => "(all)".to_owned(),
                (Value::String(time), _) if field.ends_with("_at") => {
                    time.parse().map(|time| page.layout.time(time)).unwrap_or_default()
                }
                (value, _) => cell(value),
            };
            let line = |row| fields.iter().map(|field| Line::from(shown(row, field))).collect_vec();
            let columns = fields.iter().map(|field| column(field)).collect_vec();
            page.table(Table::new(columns, rows.as_array().into_iter().flatten().map(line)));
            for damage in rows.as_array().into_iter().flatten().filter_map(|row| row["damage"].as_array()).flatten() {
                page.note(format!("A count is partial: {}.", cell(&damage["message"])));
            }
        })
    }
}

fn column(field: &str) -> Column {
    let title = field.to_uppercase().replace('_', " ");
    match field {
        "tasks" => Column::number(&title),
        "name" | "project" => Column::text(&title).narrowing_to(16),
        "id" | "role" => Column::text(&title),
        _ => Column::text(&title).optional(),
    }
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => "-".into(),
        Value::String(text) => printable(text),
        other => other.to_string(),
    }
}
