saf_prepares() {
	[ "$saf_flag" = --hook ] || return 0
	[ -x "${0%/*}/prepare-commit-msg" ] && { read -r saf_1 && read -r saf_1; } <"${0%/*}/prepare-commit-msg"
	[ "${saf_1#*saf init}" != "$saf_1" ]
}
# Git runs seven hooks in a commit, and most need not start saf.
saf_can_wait() {
	saf_own=${GIT_DIR:-.git}/safrs-control-plane
	[ -e "$saf_previous" ] || case $1:$GIT_EDITOR$GIT_AUTHOR_DATE:$GIT_INDEX_FILE in
	pre-commit::@*:?*)
		# No editor will open, so saf's prepare-commit-msg can make this check.
		[ -e "$saf_own/next-commit" ] && saf_prepares && echo "$GIT_AUTHOR_DATE" 1<>"$saf_own/next-commit"
		return ;;
	reference-transaction:*)
		[ -n "$saf_3" ] || case $2:$saf_input in
		prepared:*" refs/heads/"*)
			read -r saf_3 <"$saf_own/next-commit"
			case "$saf_1 ${saf_2:-$saf_1}" in *" $saf_3 "*" $saf_3 "*) return 0 ;; esac ;;
		prepared:*"000000000 refs/remotes/"* | committed:*" refs/safrs/"*) ;;
		prepared:*" HEAD"*) [ -e "$saf_own/pending-commit.json" ] || return 0 ;;
		committed:*" refs/remotes/"*) [ -e "$saf_state/ledger-source.json" ] && return ;;
		*) return 0 ;;
		esac
	esac
	return 1
}
saf_start() {
	if [ -n "$saf_input" ]; then printf '%s\n' "$saf_input" | "$@"; else "$@"; fi
}
saf_hook() {
	set -- "$saf_flag" "$saf_name" "$@"
	# A container that shares this directory may be unable to run the clone's copy of saf.
	saf_copy=$saf_state/bin/saf
	if [ -s "$saf_copy" ] && { [ ! -e "$saf_copy.shared" ] || "$saf_copy" --version >/dev/null 2>&1; }; then
		saf_start "$saf_copy" "$@" && return
		saf_status=$?
		"$saf_copy" --version >/dev/null 2>&1 && return $saf_status
		true 2>/dev/null >"$saf_copy.shared"
	fi
	command -v saf >/dev/null && { saf_start saf "$@"; return; }
	[ "$3" = committed ] || echo "saf: cannot check, because $saf_copy does not run on this machine.
Install saf here so that it is on PATH, then run: saf init" >&2
	return 3
}
saf_input= saf_1= saf_2= saf_3= saf_event=${saf_name##*/}
case ${saf_event%%.*}:$1 in pre-push:* | pre-receive:* | reference-transaction:prepared | reference-transaction:committed)
	read -r saf_1 && read -r saf_2 && read -r saf_3 && { saf_input=$(command -p cat 2>/dev/null || cat) || exit 3; }
	saf_input="$saf_1${saf_2:+
$saf_2}${saf_3:+
$saf_3}${saf_input:+
$saf_input}"
esac
saf_can_wait "$saf_event" "$1" 2>/dev/null || saf_hook "$@" || exit
# Lines that are added below get Git's input too.
[ -z "$saf_input" ] || { command exec <<END
$saf_input
END
} 2>/dev/null || true
