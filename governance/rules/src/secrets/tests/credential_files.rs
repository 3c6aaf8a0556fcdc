use crate::secrets::is_credential_file;

#[test]
fn credential_files_are_known_by_name() {
    let paths = ".env .ENV a/b/.env.local .env.production .env.test.local .env-prod .env.bak \
        id_rsa keys/ID_ED25519 id_ed25519_sk id_rsa.bak home/.aws/credentials .netrc _netrc \
        .git-credentials .pgpass .pypirc a\\.kube\\config";
    for path in paths.split_whitespace() {
        assert!(is_credential_file(path), "{path}");
    }
}

#[test]
fn templates_and_similar_names_are_not() {
    let paths = ".env.example .env.Sample .env.template .env.dist .env.local.example \
        .env.example.local .env-example .envrc .environment env.py .env.d.ts .env/ .env/bin/python \
        id_rsa.pub id_rsa-cert.pub id_rsa.rs id_rsa/notes credentials my.aws/credentials \
        example.netrc .npmrc ca.pem é";
    for path in paths.split_whitespace().chain([""]) {
        assert!(!is_credential_file(path), "{path}");
    }
}
