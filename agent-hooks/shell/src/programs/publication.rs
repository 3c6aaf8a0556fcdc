//! Publishing, deploying and destroying infrastructure.

use super::rule::Rule;

const PUBLISHES: &str = "changes what a registry offers to everyone";
const PUBLISHES_FILES: &str = "uploads files to a bucket";
const RELEASES: &str = "makes or removes a release";
const DEPLOYS: &str = "deploys to a live environment";
const CHANGES: &str = "changes live infrastructure";
const DESTROYS: &str = "destroys remote resources";

const NODE: &str = "npm pnpm yarn bun";
const DOCKER: &str = "docker podman nerdctl buildah";
const TERRAFORM: &str = "terraform tofu terragrunt";
const KUBECTL: &str = "kubectl oc k";
/// The names that projects give to scripts that do these things.
const SCRIPTS: &str = "deploy|deploy[:_-]prod*|deploy[:_-]stag*|publish|release";

#[rustfmt::skip]
pub const RULES: &[Rule] = &[
    // Registries
    (NODE, "publish|unpublish|deprecate", PUBLISHES),
    (NODE, "dist-tag|owner|access add|rm|remove|set|grant|revoke|public", PUBLISHES),
    ("yarn", "npm publish", PUBLISHES),
    ("yarn", "workspaces foreach .. publish", PUBLISHES),
    ("cargo", "publish|yank", PUBLISHES),
    ("cargo", "release --execute|-x", PUBLISHES),
    ("cargo", "owner --add|--remove|-a|-r", PUBLISHES),
    ("cargo", "workspaces|ws publish", PUBLISHES),
    ("twine anaconda", "upload", PUBLISHES),
    ("python", "setup.py .. upload", PUBLISHES),
    ("poetry uv flit hatch pdm rye maturin deno jsr lerna changeset vsce ovsx wasm-pack rush", "publish|upload|unpublish", PUBLISHES),
    ("gem", "push|yank", PUBLISHES),
    ("rake", "release", PUBLISHES),
    ("nuget choco", "push|delete", PUBLISHES),
    ("dotnet", "nuget push|delete", PUBLISHES),
    ("mvn mvnw", ".. deploy|deploy:*|release:perform", PUBLISHES),
    ("gradle gradlew sbt", ".. publish*|*:publish*|uploadarchives !*local", PUBLISHES),
    ("mix", "hex.publish|hex.retire", PUBLISHES),
    ("dart flutter", "pub publish", PUBLISHES),
    ("pod", "trunk push|delete", PUBLISHES),
    ("cabal stack conan luarocks snapcraft huggingface-cli hf", "upload", PUBLISHES),
    ("publish-module publish-script publish-psresource np gh-pages", "", PUBLISHES),
    (DOCKER, "push", PUBLISHES),
    (DOCKER, "image|manifest|compose push", PUBLISHES),
    (DOCKER, "build|buildx --push", PUBLISHES),
    ("docker-compose helm oras crane", "push", PUBLISHES),
    ("skopeo crane", "delete", PUBLISHES),

    // Releases and forges
    ("semantic-release release-it", "!--noop !--print", RELEASES),
    ("goreleaser", "release !--snapshot !--skip=*publish*", RELEASES),
    ("nx", "release", RELEASES),
    ("gh glab", "release create|delete|delete-asset|upload|edit", RELEASES),
    ("gh glab", "repo|project delete|archive|rename|transfer", DESTROYS),
    ("gh", "repo edit --visibility", "changes who can see a repository"),
    ("gh", "repo|gist create --public", "makes content public"),
    ("gh glab", "pr|mr merge", "merges into a shared branch"),
    ("gh glab", "secret|variable set|delete|remove", CHANGES),
    ("gh glab", "issue|gist|ssh-key|deploy-key delete", DESTROYS),
    ("gh glab", "api -x=delete|-xdelete|--method=delete", DESTROYS),
    ("gh", "workflow run *deploy*|*release*|*publish*", DEPLOYS),
    ("eas expo", "submit|update|publish", RELEASES),
    ("fastlane", ".. release|deploy|deliver|supply|pilot|beta", RELEASES),

    // Infrastructure as code
    (TERRAFORM, "apply|destroy|import|taint|force-unlock", CHANGES),
    (TERRAFORM, "state|workspace rm|mv|push|delete", CHANGES),
    ("terragrunt", "run-all|run apply|destroy", CHANGES),
    ("pulumi", "up|update|destroy|down", CHANGES),
    ("pulumi", "stack|state rm|delete", DESTROYS),
    ("cdk aws-cdk cdktf sam serverless sls sst chalice zappa", "deploy|destroy|delete|remove|undeploy|sync", CHANGES),
    ("ansible-playbook", "!--check !-C !--syntax-check !--list-*", CHANGES),
    ("vagrant", "destroy", DESTROYS),

    // Clusters
    (KUBECTL, "delete|drain", DESTROYS),
    (KUBECTL, "apply|create|replace|patch|scale|set|edit|cordon|taint|expose", CHANGES),
    (KUBECTL, "rollout restart|undo", CHANGES),
    ("helm", "install|upgrade|uninstall|delete|del|rollback", CHANGES),
    ("helmfile", "apply|sync|destroy|delete", CHANGES),
    ("argocd", "app sync|delete|rollback", CHANGES),
    ("flux istioctl", "delete|uninstall|bootstrap|install", CHANGES),
    ("skaffold", "run|deploy|delete", CHANGES),
    ("eksctl kops", "create|delete|upgrade", CHANGES),
    ("nomad", ".. run|stop", CHANGES),
    (DOCKER, "stack|service deploy|rm|update", CHANGES),

    // Clouds
    ("aws", "s3 rm|rb|mv", DESTROYS),
    ("aws", "s3 sync --delete", DESTROYS),
    ("aws", "s3 sync|cp * s3://*", PUBLISHES_FILES),
    ("aws", "* delete*|terminate-*|deregister-*|purge-*|batch-delete-*|schedule-key-deletion|remove-*", DESTROYS),
    ("aws", "* deploy|create-stack|update-*|create-deployment|publish-*|stop-*|reboot-*|run-instances|put-bucket-*|\
        execute-change-set|change-resource-record-sets|modify-* !update-kubeconfig", CHANGES),
    ("gcloud az doctl hcloud linode-cli oci ibmcloud scw civo openstack", ".. delete|delete-batch|destroy|rm|purge", DESTROYS),
    ("gcloud az", ".. deploy|up|config-zip !list !describe !show", DEPLOYS),
    ("az", "deployment * create", DEPLOYS),
    ("azd", "up|down|deploy|provision", DEPLOYS),
    ("func", "azure functionapp publish", DEPLOYS),
    ("gsutil s3cmd mc", "rm|rb|del", DESTROYS),
    ("gsutil", "rsync -d", DESTROYS),
    ("gsutil", "cp|rsync * gs://*", PUBLISHES_FILES),
    ("rclone", "delete|purge|sync|deletefile", DESTROYS),
    ("vault", ".. delete|destroy|disable", DESTROYS),
    ("remove-azresourcegroup remove-azresource remove-azvm remove-s3bucket remove-ec2instance", "", DESTROYS),

    // Platforms
    ("vercel vc", "--prod|--production|--target=production !build !pull !ls !list !env", DEPLOYS),
    ("vercel vc", "deploy|promote|rollback|remove|rm|redeploy", DEPLOYS),
    ("vercel vc", "![a-z]* !-v", DEPLOYS),
    ("vercel vc", "env|domains|project|alias rm|remove", DESTROYS),
    ("netlify netlify-cli ntl firebase firebase-tools", "deploy|sites:delete|hosting:disable|functions:delete", DEPLOYS),
    ("fly flyctl", "deploy|launch|destroy", DEPLOYS),
    ("fly flyctl", "* destroy|delete", DESTROYS),
    ("wrangler", "deploy|publish|delete|rollback", DEPLOYS),
    ("wrangler", "pages|versions|d1|r2|kv|kv:* .. deploy|publish|delete", DEPLOYS),
    ("heroku", "apps:destroy|destroy|addons:destroy|container:release|container:push|releases:rollback|rollback|pipelines:promote", DEPLOYS),
    ("railway", "up|down|delete|redeploy", DEPLOYS),
    ("supabase", "db|functions|projects push|deploy|delete !--local", DEPLOYS),
    ("eb amplify kamal convex deployctl modal dep cf", "deploy|terminate|publish|push|delete|remove|redeploy", DEPLOYS),
    ("cap", "* deploy*", DEPLOYS),
    ("mkdocs docusaurus hugo hexo mike", "gh-deploy|deploy", DEPLOYS),
    ("surge", "", DEPLOYS),
    (NODE, "run|run-script deploy|deploy[:_-]prod*|deploy[:_-]stag*|publish|release", DEPLOYS),
    ("pnpm yarn bun just task", SCRIPTS, DEPLOYS),
    ("make", ".. deploy|deploy[:_-]prod*|deploy[:_-]stag*|publish !-n", DEPLOYS),
];
