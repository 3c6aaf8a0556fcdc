//! Programs that download and upload.

use saf_rules::code::Code;

use super::call::{Call, Options};
use super::handler::{Handler, Program};
use crate::shell::Shell;
use crate::shell::deletion::overwrite;
use crate::text::{FETCHED, file_name, listed};
use crate::url::host_of;

const CURL_OPTIONS: &str = "-o --output -d --data --data-binary --data-raw --data-ascii --data-urlencode --json -F \
    --form -T --upload-file -H --header -X --request -u --user -A --user-agent -e --referer -b --cookie -c \
    --cookie-jar -m --max-time --connect-timeout --retry --retry-delay --retry-max-time -w --write-out -x --proxy -K \
    --config -D --dump-header --url --output-dir --proto --cacert -E --cert --key --resolve -r --range --netrc-file \
    --max-redirs --unix-socket -C --limit-rate --oauth2-bearer --noproxy";
const WGET_OPTIONS: &str = "-O --output-document -o --output-file -P --directory-prefix --post-file --body-file \
    --post-data --body-data --header -i --input-file -U --user-agent -t --tries -T --timeout --method --user --password";
/// The ports of Elasticsearch, CouchDB and Qdrant, where `DELETE` drops an index or a database.
const DATABASE_PORTS: [&str; 3] = [":9200", ":5984", ":6333"];

pub const PROGRAMS: &[Program] = &[
    ("curl", Handler::Prints(curl)),
    ("wget", Handler::Prints(wget)),
    ("http https xh aria2c fetch lynx w3m", Handler::Prints(httpie)),
    ("nc ncat netcat telnet ftp sftp socat", Handler::Prints(connect)),
    ("ping dig nslookup host traceroute whois", Handler::Prints(connect)),
];

fn request(shell: &mut Shell, urls: &[&str], method: Option<&str>) {
    for url in urls {
        match url.strip_prefix("file://") {
            Some(path) => shell.read(path),
            None => shell.findings.contacts(url),
        }
        let deletes = method.is_some_and(|method| method.eq_ignore_ascii_case("delete"));
        if deletes && DATABASE_PORTS.iter().any(|port| url.contains(port)) && !url.contains("/_doc/") {
            shell.findings.hazard(Code::DbDestructive, "the request deletes an index or a database");
        } else if deletes && host_of(url).is_some_and(|host| listed("api.github.com gitlab.com", &host)) {
            shell.findings.hazard(Code::Publication, "the request deletes something that others rely on");
        }
    }
}

pub fn download(shell: &mut Shell, file: &str) {
    overwrite(shell, file);
    shell.store(file, &FETCHED.to_string(), false);
}

fn download_by_name(shell: &mut Shell, urls: &[&str], directory: Option<&str>) {
    for url in urls {
        let name = file_name(url.split(['?', '#']).next().unwrap_or(url));
        download(shell, &format!("{}/{name}", directory.unwrap_or(".")));
    }
}

fn curl(shell: &mut Shell, call: &Call) -> String {
    let options = call.options(CURL_OPTIONS);
    let urls = [options.operands.clone(), options.values("--url")].concat();
    request(shell, &urls, options.value("-X --request"));
    options.values("-x --proxy").iter().for_each(|proxy| shell.findings.contacts(proxy));
    options.values("-T --upload-file -K --config").iter().for_each(|file| shell.read(file));
    uploads(&options).into_iter().for_each(|file| shell.read(file));
    options.values("-c --cookie-jar -D --dump-header").iter().for_each(|file| shell.write(file));
    let directory = options.value("--output-dir");
    for file in options.values("-o --output") {
        download(shell, &directory.map_or(file.to_owned(), |directory| format!("{directory}/{file}")));
    }
    if options.has("-O --remote-name --remote-name-all") {
        download_by_name(shell, &urls, directory);
    }
    FETCHED.into()
}

fn uploads<'a>(options: &Options<'a>) -> Vec<&'a str> {
    let bodies = options.values("-d --data --data-binary --data-ascii --json -H --header");
    let bodies = bodies.into_iter().filter_map(|value| value.strip_prefix('@'));
    let fields = options.values("-F --form --data-urlencode");
    let fields = fields.into_iter().filter_map(|value| value.split_once(['@', '<'])?.1.split(';').next());
    bodies.chain(fields).collect()
}

fn wget(shell: &mut Shell, call: &Call) -> String {
    let options = call.options(WGET_OPTIONS);
    request(shell, &options.operands, options.value("--method"));
    options.values("--post-file --body-file -i --input-file").iter().for_each(|file| shell.read(file));
    options.values("-o --output-file").iter().for_each(|file| shell.write(file));
    match options.value("-O --output-document") {
        Some(file) => download(shell, file),
        None if options.has("--spider") => {}
        None => download_by_name(shell, &options.operands, options.value("-P --directory-prefix")),
    }
    FETCHED.into()
}

fn httpie(shell: &mut Shell, call: &Call) -> String {
    let options = call.options("-o --output -a --auth --session");
    let is_method = |word: &&str| listed("get post put patch delete head options", &word.to_ascii_lowercase());
    let method = options.operands.first().copied().filter(is_method);
    if let [url, items @ ..] = options.operands_from(method.is_some().into()) {
        request(shell, &[&if url.starts_with(':') { format!("localhost{url}") } else { (*url).to_owned() }], method);
        items.iter().filter_map(|item| item.split_once('@')).for_each(|(_, file)| shell.read(file));
    }
    options.values("-o --output").iter().for_each(|file| download(shell, file));
    FETCHED.into()
}

fn connect(shell: &mut Shell, call: &Call) -> String {
    let options = call.options("-p -P -w -W -i -c -e -q -s -t -o -b");
    if listed("nc ncat netcat", call.name) && options.has("-e -c --exec --sh-exec") {
        shell.findings.opaque(format!("`{} -e` runs whatever the other end sends", call.name));
    }
    let address =
        options.operands.iter().find(|word| !word.starts_with(['+', '@', '-']) && word.parse::<u16>().is_err());
    let address =
        address.map(
            |address| if call.name == "socat" { address.split_once(':').map_or(*address, |it| it.1) } else { address },
        );
    address.into_iter().for_each(|address| shell.findings.contacts(address));
    FETCHED.into()
}
