saf_hook() {
	saf_input=
	# Git runs this hook five times in a commit, and starting saf would cost more than looking.
	if [ "${saf_name##*/}" = reference-transaction ] && [ ! -e "$saf_previous" ]; then
		case $1 in prepared | committed) ;; *) return 0 ;; esac
		read -r saf_1 && read -r saf_2 && read -r saf_3
		saf_input="$saf_1
$saf_2
$saf_3
"
		[ -n "$saf_3" ] || case $1:$saf_input in
			prepared:*" HEAD"* | prepared:*" refs/heads/"* | prepared:*"000000000 refs/remotes/"*) ;;
			committed:*" refs/safrs/"*) ;;
			committed:*" refs/remotes/"*) [ -e "$saf_state/ledger-source.json" ] && return 0 ;;
			*) return 0 ;;
		esac
	fi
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
