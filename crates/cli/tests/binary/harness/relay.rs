//! A way to a database that a test can cut, so that the database is down for one node and up for other tests.

use std::io;
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use reqwest::Url;

const POSTGRES_PORT: u16 = 5432;

pub(crate) struct Relay {
    /// The database's URL, with the relay's address.
    pub(crate) url: Url,
    /// Both ends of every connection, or `None` while it is cut.
    sockets: Arc<Mutex<Option<Vec<TcpStream>>>>,
}

impl Relay {
    pub(crate) fn to(database: &Url) -> Self {
        let addresses = database.socket_addrs(|| Some(POSTGRES_PORT)).unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mut url = database.clone();
        url.set_host(Some("127.0.0.1")).unwrap();
        url.set_port(Some(listener.local_addr().unwrap().port())).unwrap();

        let relay = Self { url, sockets: Arc::new(Mutex::new(Some(Vec::new()))) };
        let sockets = relay.sockets.clone();
        thread::spawn(move || {
            for client in listener.incoming().map(Result::unwrap) {
                if let Some(sockets) = &mut *sockets.lock().unwrap() {
                    let server = TcpStream::connect(&addresses[..]).unwrap();
                    pass_on(&client, &server);
                    pass_on(&server, &client);
                    sockets.extend([client, server]);
                }
            }
        });
        relay
    }

    /// Closes every connection, and each new one at once.
    pub(crate) fn cut(&self) {
        for socket in self.sockets.lock().unwrap().take().unwrap() {
            let _ = socket.shutdown(Shutdown::Both);
        }
    }

    pub(crate) fn mend(&self) {
        *self.sockets.lock().unwrap() = Some(Vec::new());
    }
}

fn pass_on(from: &TcpStream, to: &TcpStream) {
    let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
    to.set_nodelay(true).unwrap();
    thread::spawn(move || {
        let _ = io::copy(&mut from, &mut to);
        let _ = to.shutdown(Shutdown::Both);
    });
}
