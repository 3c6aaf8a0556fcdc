saf_prepares() {
	[ "$saf_flag" = --hook ] || return 0
	[ -x "${0%/*}/prepare-commit-msg" ] && { read -r saf_1 && read -r saf_1; } <"${0%/*}/prepare-commit-msg"
	[ "${saf_1#*saf init}" != "$saf_1" ]
}
saf_hook() {
	saf_input= saf_next=${GIT_DIR:-.git}/safrs-control-plane/next-commit
	# Git runs seven hooks in a commit, and most need not start saf.
	[ -e "$saf_previous" ] || case ${saf_name##*/}:$1:$GIT_EDITOR$GIT_AUTHOR_DATE:$GIT_INDEX_FILE in
	pre-commit:::@*:?*)
		# No editor will open, so saf's prepare-commit-msg can make this check.
		saf_prepares 2>/dev/null && echo "$GIT_AUTHOR_DATE" 2>/dev/null 1<>"$saf_next" && return ;;
	reference-transaction:prepared:* | reference-transaction:committed:*)
		read -r saf_1 && read -r saf_2 && read -r saf_3
		saf_input="$saf_1
$saf_2
$saf_3
"
		[ -n "$saf_3" ] || case $1:$saf_input in
		prepared:*" HEAD"* | prepared:*" refs/heads/"* | prepared:*"000000000 refs/remotes/"*)
			read -r saf_3 2>/dev/null <"$saf_next"
			case "$saf_1 ${saf_2:-$saf_1}" in *" $saf_3 "*" $saf_3 "*) return 0 ;; esac ;;
		committed:*" refs/safrs/"*) ;;
		committed:*" refs/remotes/"*) [ -e "$saf_state/ledger-source.json" ] && return 0 ;;
		*) return 0 ;;
		esac ;;
	reference-transaction:*) return 0 ;;
	esac
	set -- "$saf_flag" "$saf_name" "$saf_input" "$@"

	# A container that shares this directory may be unable to run the clone's copy of saf.
	saf_copy=$saf_state/bin/saf
	if [ -s "$saf_copy" ] && { [ ! -e "$saf_copy.shared" ] || "$saf_copy" --version >/dev/null 2>&1; }; then
		"$saf_copy" "$@" && return
		saf_status=$?
		"$saf_copy" --version >/dev/null 2>&1 && return $saf_status
		true 2>/dev/null >"$saf_copy.shared"
	fi
	command -v saf >/dev/null && { saf "$@"; return; }
	[ "$4" = committed ] || echo "saf: cannot check, because $saf_copy does not run on this machine.
Install saf here so that it is on PATH, then run: saf init" >&2
	return 3
}
saf_1= saf_2= saf_3=
saf_hook "$@" || exit
