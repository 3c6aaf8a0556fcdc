[ -z "$saf_has_more" ] || saf_input=$(printf "%s${saf_input:+\n}" "$saf_input"; command -p cat 2>/dev/null || cat) || exit 3
saf_run() {
	# saf may exit without reading its input, and some shells would report that.
	if [ -n "$saf_input" ]; then printf "%s\n" "$saf_input" 2>/dev/null | "$@"; else "$@"; fi
}
saf_hook() {
	# A container that shares this directory may be unable to run the copy.
	saf_copy=$saf_state/bin/saf
	if [ -s "$saf_copy" ] && { [ ! -e "$saf_copy.shared" ] || "$saf_copy" --version >/dev/null 2>&1; }; then
		saf_run "$saf_copy" "$@" && return
		saf_status=$?
		"$saf_copy" --version >/dev/null 2>&1 && return $saf_status
		true 2>/dev/null >"$saf_copy.shared"
	fi
	command -v saf >/dev/null && { saf_run saf "$@"; return; }
	[ "$3" = committed ] || echo "saf: cannot check, because $saf_copy does not run on this machine.
Install saf here so that it is on PATH, then run: saf init" >&2
	return 3
}
saf_hook "$saf_flag" "$saf_name" "$@" || exit
