# Completion of sbx for bash. sbx itself supplies the candidates.
_sbx() {
  local typed=${COMP_WORDS[COMP_CWORD]} rest=$COMP_LINE words=() starts=() index reply line offset
  # Bash also parts words at =, : and @.
  for ((index = 0; index <= COMP_CWORD; index++)); do
    if ((index > 0)) && [[ $rest != [[:space:]]* ]]; then
      words[-1]+=${COMP_WORDS[index]}
    else
      words+=("${COMP_WORDS[index]}")
      starts+=("$index")
    fi
    rest=${rest#*"${COMP_WORDS[index]}"}
  done
  local kept=${words[-1]%"$2"}
  mapfile -t reply < <("${words[0]/#\~\//$HOME/}" __complete "${words[@]:1}" 2>/dev/null)
  COMPREPLY=()
  case ${reply[0]-} in
    words)
      for line in "${reply[@]:1}"; do
        line=${line#"$kept"}
        printf -v line %q "${line%%$'\t'*}"
        COMPREPLY+=("$line")
      done
      ;;
    files) compopt -o default ;;
    directories) compopt -o dirnames ;;
    command\ *)
      offset=${starts[${reply[0]#command } + 1]}
      if declare -F _command_offset >/dev/null; then
        _command_offset "$offset"
      elif ((offset == COMP_CWORD)); then
        mapfile -t COMPREPLY < <(compgen -c -- "$typed")
      else
        compopt -o default
      fi
      ;;
  esac
}
complete -F _sbx sbx
