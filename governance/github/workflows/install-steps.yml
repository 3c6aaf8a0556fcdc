      - name: Build saf
        env:
          SAF_SOURCE: ${{ vars.SAF_SOURCE }}
          RUSTUP_TOOLCHAIN: "1.95"
        run: |
          if [[ $SAF_SOURCE == ./* ]]; then
            from=(--path "$SAF_SOURCE")
          elif [[ $SAF_SOURCE =~ ^(.+)#([0-9a-f]{40})$ ]]; then
            from=(--git "${BASH_REMATCH[1]}" --rev "${BASH_REMATCH[2]}" saf)
          else
            echo "::error::Set the repository variable SAF_SOURCE to GIT_URL#COMMIT of saf's source, or to ./PATH of its cli directory in this repository."
            exit 1
          fi
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
          cargo install --locked --root "$RUNNER_TEMP/saf" "${from[@]}"
          echo "$RUNNER_TEMP/saf/bin" >> "$GITHUB_PATH"
