# Completion of sbx for fish. sbx itself supplies the candidates.
function __sbx_complete
    set -l before (commandline -opc)
    set -l typed (commandline -ct)
    set -l program $before[1]
    set -e before[1]
    set -l answer (command $program __complete $before "$typed" 2>/dev/null)
    switch "$answer[1]"
        case words
            set -e answer[1]
            string join \n -- $answer
        case files
            __fish_complete_path "$typed"
        case directories
            __fish_complete_directories "$typed"
        case 'command *'
            for skipped in (seq (string replace 'command ' '' -- $answer[1]))
                set -e before[1]
            end
            complete --do-complete (string join ' ' -- (string escape -- $before) "$typed")
    end
end
complete --command sbx --no-files --arguments '(__sbx_complete)'
