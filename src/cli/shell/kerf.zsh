#compdef kerf
# zsh completion for kerf, which itself says what may come next.

_kerf() {
	local program=${(Q)words[1]}
	local -a answer=("${(@f)$("${program/#\~\//$HOME/}" __complete -- \
		"${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)}")
	local kind=${answer[1]%% *} count=${answer[1]##* }

	case $kind in
	words)
		local -a offers=("${(@)${(@)answer[2,-1]/$'\t'/:}%:}")
		_describe kerf offers
		;;
	paths)
		compset -p $count
		_files
		;;
	directories)
		compset -p $count
		_files -/
		;;
	program)
		shift $((CURRENT - count)) words
		CURRENT=$count
		_normal
		;;
	esac
}

# Autoloaded from $fpath, this file is the function's body; sourced, it has to register itself.
if [[ $funcstack[1] == _kerf ]]; then
	_kerf "$@"
else
	compdef _kerf kerf
fi
