# Completion of sbx for bash. sbx itself supplies the candidates.
_sbx() {
  local typed=${COMP_WORDS[COMP_CWORD]} reply line offset
  mapfile -t reply < <("${COMP_WORDS[0]}" __complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
  COMPREPLY=()
  case ${reply[0]-} in
    words)
      for line in "${reply[@]:1}"; do
        printf -v line %q "${line%%$'\t'*}"
        COMPREPLY+=("$line")
      done
      ;;
    files) compopt -o default ;;
    directories) compopt -o dirnames ;;
    command\ *)
      offset=$((${reply[0]#command } + 1))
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
