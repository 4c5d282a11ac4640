// Containers, virtual machines and Kubernetes.
#include "policy/risk/hazards.hpp"
#include "policy/risk/rules/areas.hpp"

namespace sbx::judging {
namespace {

constexpr Hazard privileged{"container.privileged", Risk::high, "gives a container power over the host"};
constexpr Hazard loses_volumes{"container.delete-data", Risk::high,
                               "deletes volumes or machines, with their data"};
constexpr Hazard sweeps{"container.prune", Risk::high, "removes containers or images by force or wholesale"};
constexpr Hazard contains_work{"container.change", Risk::medium, "builds, starts or stops containers"};
constexpr Hazard cluster_delete{"cluster.delete", Risk::high, "deletes or evicts what runs in a cluster"};
constexpr Hazard cluster_change{"cluster.change", Risk::high, "changes what runs in a cluster"};

constexpr std::string_view engines = "docker podman nerdctl";
constexpr std::string_view composers = "docker-compose podman-compose";
constexpr std::string_view kubectls = "kubectl oc";

constexpr std::string_view compose_options =
    "-f|--file= -p|--project-name= --profile= --env-file= --project-directory= --ansi= --progress= "
    "--parallel= -v|--volumes --rmi= "
    "-o|--output=replace";
constexpr std::string_view exec_options =
    "-e|--env= --env-file=read -u|--user= -w|--workdir= -f|--file= -p|--project-name= --privileged";
constexpr std::string_view run_options =
    "-v|--volume=mount --mount=mount -e|--env= --env-file=read -p|--publish= -u|--user= -w|--workdir= "
    "--name= --network|--net= --entrypoint= --privileged --pid= --ipc= --userns= --cap-add= --cap-drop= "
    "--device= --security-opt= -l|--label= -m|--memory= --cpus= --restart= --platform= -h|--hostname= "
    "--add-host= --gpus= --tmpfs= --shm-size= --ulimit= --pull= --link= --dns= --log-driver= --log-opt= "
    "--volumes-from= --expose=";

constexpr Syntax container_syntaxes[] = {
    {engines, "",
     "-H|--host= -c|--context= --config= --log-level= --tlscacert= --tlscert= --tlskey= --url= --connection= "
     "--root= --namespace= -f|--force -a|--all -v|--volumes -o|--output=write "
     "--format= --filter=",
     "text*", Syntax::verbs},
    {engines, "run|create", run_options, "rest"},
    {engines, "container run|create", run_options, "rest"},
    {engines, "exec", exec_options, "text command", Syntax::container},
    {engines, "container|compose exec", exec_options, "text command", Syntax::container},
    {engines, "compose run", run_options, "text command", Syntax::container},
    {engines, "compose", compose_options, "text*"},
    {engines, "build|buildx", "-f|--file= -t|--tag= --build-arg= --push", "text*"},
    {engines, "cp", "", "read write"},
    {composers, "", compose_options, "text*", Syntax::verbs},
    {composers, "exec", exec_options, "text command", Syntax::container},
    {composers, "run", run_options, "text command", Syntax::container},
    {kubectls, "",
     "-n|--namespace= --context= --kubeconfig= --cluster= --user= -s|--server= --token= --as= -o|--output= "
     "-l|--selector= -f|--filename= -k|--kustomize= -c|--container= -A|--all-namespaces --all --dry-run "
     "--replicas= --request-timeout= -v=",
     "text*", Syntax::verbs},
    {kubectls, "exec", "", "text command", Syntax::container},
    {kubectls, "run|debug", "--image=", "text rest"},
    {"helm", "", "-n|--namespace= --kube-context= --kubeconfig= -f|--values= --set= --version= --dry-run",
     "text*", Syntax::verbs},
    {"kind minikube k3d vagrant virsh lxc incus", "", "", "text*", Syntax::verbs},
    {"argocd flux istioctl velero kops eksctl skopeo crane oras", "", "", "read*", Syntax::client},
};

constexpr Rule container_rules[] = {
    {engines,
     "--privileged|--pid=host|--userns=host|--cap-add=ALL|--cap-add=*SYS_ADMIN|--cap-add=*SYS_MODULE|"
     "--device=/dev/sd*",
     privileged},
    {engines, "run|exec|create", contains_work},
    {engines, "volume rm|remove|prune", loses_volumes},
    {engines, "compose down|rm --volumes", loses_volumes},
    {engines, "system|machine reset|rm", loses_volumes},
    {engines, "system|container|image|network|pod prune", sweeps},
    {engines, "rm|rmi --force|--all|--volumes", sweeps},
    {engines, "container|image rm|remove --force|--all|--volumes", sweeps},
    {engines, "stack|service|secret|node|swarm rm|remove|leave", cluster_delete},
    {engines, "push", hazard::publishes},
    {engines, "image|manifest|compose push", hazard::publishes},
    {engines, "build|buildx --push", hazard::publishes},
    {engines, "ps|images|logs|inspect|info|version|top|stats|history|port|diff|events|help", hazard::reads},
    {engines,
     "container|image|volume|network|system|context|compose|buildx "
     "ls|list|ps|logs|inspect|df|info|config|top|history|images|version",
     hazard::reads},
    {engines, "$", hazard::help},
    {engines, "", contains_work},
    {composers, "--privileged|--cap-add=ALL|--cap-add=*SYS_ADMIN", privileged},
    {composers, "down|rm --volumes", loses_volumes},
    {composers, "push", hazard::publishes},
    {composers, "ps|logs|config|top|images|version", hazard::reads},
    {composers, "", contains_work},
    {"buildah skopeo crane oras", "push|copy|delete", hazard::publishes},
    {"kind minikube k3d vagrant virsh lxc incus multipass VBoxManage",
     "... delete|destroy|undefine|vol-delete|unregistervm|purge", loses_volumes},
    {"buildah kind minikube k3d vagrant virsh lxc incus multipass VBoxManage", "", contains_work},

    {kubectls, "get ... secret|secrets|secret/*|secrets/* --output", hazard::secrets},
    {kubectls, "config view --raw|--flatten", hazard::secrets},
    {kubectls, "config view|current-context|get-contexts|get-clusters", hazard::reads},
    {kubectls, "version --client", hazard::help},
    {kubectls, "get|describe|logs|top|explain|diff|exec|config|auth", hazard::network},
    {kubectls, "--dry-run", hazard::network},
    {kubectls, "... delete|drain", cluster_delete},
    {kubectls, "apply|replace --prune|--force", cluster_delete},
    {kubectls, "scale --replicas=0", cluster_delete},
    {kubectls, "apply|create|replace|patch|edit|set|scale|autoscale|expose|cordon|taint", cluster_change},
    {kubectls, "rollout undo|restart|pause", cluster_change},
    {kubectls, "", hazard::network},
    {"helm", "--dry-run", hazard::network},
    {"helm helmfile", "uninstall|delete|del|un|destroy", cluster_delete},
    {"helm helmfile", "install|upgrade|rollback|apply|sync", cluster_change},
    {"helm", "push", hazard::publishes},
    {"helm", "version|env|lint|help", hazard::reads},
    {"helm helmfile", "", hazard::network},
    {"kubeadm", "reset|init|join|upgrade", cluster_change},
    {"argocd flux istioctl velero kops eksctl", "... delete|uninstall", cluster_delete},
};

}  // namespace

constinit const Area container_area = area_of<container_syntaxes, container_rules>;

}  // namespace sbx::judging
