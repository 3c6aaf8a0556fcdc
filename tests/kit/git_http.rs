//! `git http-backend` on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Stdio;

use super::Worktree;

/// Serves a bare repository for as long as the tests run, and returns its URL.
pub fn serve_git(bare: &Worktree) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    let mut backend = bare.command("git");
    backend
        .arg("http-backend")
        .env("GIT_PROJECT_ROOT", &bare.dir)
        .env("GIT_HTTP_EXPORT_ALL", "1")
        .env("REMOTE_USER", "user");
    std::thread::spawn(move || listener.incoming().flatten().for_each(|stream| answer(&stream, &mut backend)));
    url
}

fn answer(mut stream: &TcpStream, backend: &mut std::process::Command) {
    let mut request = BufReader::new(stream);
    let head: Vec<_> = request.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
    let header = |name: &str| head.iter().find_map(|line| line.strip_prefix(name)).unwrap_or_default();
    let words: Vec<_> = head[0].split(' ').collect();
    let (path, query) = words[1].split_once('?').unwrap_or((words[1], ""));
    let mut body = vec![0; header("Content-Length: ").parse().unwrap_or(0)];
    request.read_exact(&mut body).unwrap();

    backend.envs([("REQUEST_METHOD", words[0]), ("PATH_INFO", path), ("QUERY_STRING", query)]);
    backend.envs([("CONTENT_TYPE", header("Content-Type: ")), ("HTTP_CONTENT_ENCODING", header("Content-Encoding: "))]);
    backend.env("GIT_PROTOCOL", header("Git-Protocol: "));
    let mut child = backend.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(&body).unwrap();
    let reply = child.wait_with_output().unwrap().stdout;
    stream.write_all(&[b"HTTP/1.1 200 OK\r\nConnection: close\r\n", &reply[..]].concat()).unwrap();
}
