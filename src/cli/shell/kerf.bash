# bash completion for kerf, which itself says what may come next.

_kerf() {
	local typed=$2 line=${COMP_LINE:0:COMP_POINT} words=() piece index

	# Bash also splits at = and :, so join the pieces that had no space between them.
	for ((index = 0; index <= COMP_CWORD; index++)); do
		piece=${COMP_WORDS[index]}
		if ((index == 0)) || [[ $line == [[:space:]]* ]]; then
			words+=("")
			line=${line#"${line%%[![:space:]]*}"}
		fi
		((index < COMP_CWORD)) || piece=$line
		words[-1]+=$piece
		line=${line#"$piece"}
	done

	local kind count word kept=${words[-1]%"$typed"}
	COMPREPLY=()
	{
		read -r kind count
		while IFS=$'\t' read -r word _; do
			COMPREPLY+=("${word#"$kept"}")
		done
	} < <("${1/#\~\//$HOME/}" __complete -- "${words[@]:1}" 2>/dev/null)

	if [[ $kind == directories ]]; then
		compopt -o dirnames
	elif [[ $kind == program && $count == 1 && $typed != */* ]]; then
		mapfile -t COMPREPLY < <(compgen -c -- "$typed")
	elif [[ $kind == paths || $kind == program ]]; then
		compopt -o default
	fi
}

complete -F _kerf kerf
