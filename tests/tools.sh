# Installs the programs that the tests and the benchmark run beside saf, and puts them on PATH.
# Source it from the repository root.

tools=$PWD/target/tools
python_tools="lefthook==2.2.2 pre-commit==4.7.0 prek==0.6.2 mcp==2.4.1 maturin==1.17.3 mypy==2.5.0 orjson==3.13.0 pytest==9.2.0 ruff==0.17.8 setuptools==84.2.1 types-PyYAML==6.0.12.20261229"
node_tools="@octokit/graphql-schema@16.0.0 @octokit/openapi@24.0.0 cc-safety-net@2.4.5 husky@9.1.7 simple-git-hooks@2.14.0"
conda_tools="actionlint=1.7.12 git=2.56.0 git-lfs=3.7.1 tmux=3.6a"

if [ "$(cat "$tools/installed" 2>/dev/null)" != "$tools $python_tools $node_tools $conda_tools" ]; then
    rm -rf "$tools"
    python3 -m venv "$tools"
    "$tools/bin/pip" install --quiet --no-compile $python_tools
    npm install --ignore-scripts --silent --no-audit --no-fund --prefix "$tools" $node_tools
    # The tests read one of its descriptions, and the others take 380 MB.
    find "$tools/node_modules/@octokit/openapi/generated" -type f ! -name api.github.com.json -delete
    if command -v micromamba > /dev/null; then
        micromamba create --quiet --yes --prefix "$tools/conda" --channel conda-forge $conda_tools > /dev/null
        ln -s ../conda/bin/{actionlint,git-lfs,tmux} "$tools/bin/"
        ln -s ../conda/bin/git "$tools/bin/newest-git"
    fi
    echo "$tools $python_tools $node_tools $conda_tools" > "$tools/installed"
fi
export PATH="$tools/bin:$tools/node_modules/.bin:$PATH"
