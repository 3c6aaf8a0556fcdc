use super::{key_text, kinds, markers, token};
use crate::secrets::{redact, scan};

#[test]
fn every_kind_of_private_key_is_found() {
    let line = token("", 64);
    let mut keys = vec![
        format!("PuTTY-User-Key-File-3: ssh-rsa\nPrivate-Lines: 1\n{line}\nPrivate-MAC: 00"),
        format!("---- BEGIN {} KEY ----\n{line}\n", "SSH2 ENCRYPTED PRIVATE"),
    ];
    let labels = ["", "RSA ", "EC ", "DSA ", "ENCRYPTED ", "OPENSSH "].map(|kind| format!("{kind}PRIVATE KEY"));
    for label in labels.iter().map(String::as_str).chain(["PGP PRIVATE KEY BLOCK"]) {
        let (header, footer) = markers(label);
        keys.push(format!("{header}\nComment: a b\n\n{line}\n{footer}\n"));
    }
    for key in keys {
        assert_eq!(kinds(&key), ["a private key"], "{key}");
        assert!(!redact(&key).contains("A1b2"), "{key}");
    }
}

#[test]
fn a_key_has_one_fingerprint_however_it_is_embedded() {
    let fingerprints = |template: &str| -> Vec<String> {
        let secrets = scan(key_text(template).as_bytes()).into_iter();
        secrets.map(|secret| secret.fingerprint).collect()
    };
    let plain = fingerprints("<B>\n<L>\n<L>\n<E>\n");
    assert_eq!(plain.len(), 1);
    assert_ne!(fingerprints("<B>\n<L>\n<E>\n"), plain);
    for template in [
        "<B>\r\n<L>\r\n<L>\r\n<E>\r\n",
        "key: |\n    <B>\n    <L>\n    <L>\n    <E>\n",
        r#"{"private_key": "<B>\n<L>\n<L>\n<E>\n"}"#,
        r#""{\"key\": \"<B>\\r\\n<L>\\r\\n<L>\\r\\n<E>\"}""#,
        "KEY=<B> <L> <L> <E>",
        "<B><L><L><E>",
        "// <B>\n// <L>\n// <L>\n// <E>",
        "\"<B>\\n\" +\n  \"<L>\\n\" +\n  \"<L>\\n\" +\n  \"<E>\"",
        "pem.append(\"<B>\");\npem.append(\"<L>\");\npem.append(\"<L>\");",
        "<B>\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00FF\n\n<L>\n<L>\n<E>",
        "<B>\n<L>\n<L>",
    ] {
        assert_eq!(fingerprints(template), plain, "{template}");
    }
}

#[test]
fn short_and_cut_keys_are_found() {
    for template in [
        "<B>\nabc\n<E>",
        r#""<B>\nAAAA\n<E>""#,
        "<B>\nMIIEow",
        r#"{"log": "<B>\nMIIEowIBAAKC"}"#,
        r#""<B>\nMIIEow\/IBAA\/KC\n<E>""#,
        "<B>\n<L>\n...\n<E>",
        "<B>\n<L>\nXXXXXXXXXXXX\n<E>",
    ] {
        assert_eq!(kinds(&key_text(template)), ["a private key"], "{template}");
    }
}

#[test]
fn mentions_and_placeholders_are_not_keys() {
    for template in [
        "if text.starts_with(\"<B>\") {\n    return parsePrivateKeyFromPemString(text);\n}",
        "HEADER = \"<B>\"\nFOOTER = \"<E>\"\n",
        "{\n\"begin\": \"<B>\",\n\"end\": \"<E>\"\n}",
        "\"<B>\\n\" + privateKeyBase64Encoded + \"\\n<E>\"",
        "\"<B>\\n\"\n  + body\n  + \"\\n<E>\"",
        "f\"<B>\\n{body}\\n<E>\"",
        "A key starts with <B> and ends with <E>.",
        "Look for\n<B>\nExamples\n--------\n",
        "<B>\n<E>",
        "<B>\n...\n<E>",
        "<B>\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASC...\n<E>",
        "<B>\nXXXX\n<E>",
        "<B>\nYOUR_KEY_HERE\n<E>",
        "<B>\n${PRIVATE_KEY}\n<E>",
        "\"<B>\"\n-----BEGIN CERTIFICATE-----\n<L>\n-----END CERTIFICATE-----",
        "-----BEGIN PUBLIC KEY-----\n<L>\n-----END PUBLIC KEY-----",
    ] {
        assert_eq!(kinds(&key_text(template)), [""; 0], "{template}");
    }
}
