// Infrastructure as code, and the clients of clouds and forges, judged by their verbs.
#include "policy/risk/hazards.hpp"
#include "policy/risk/rules/areas.hpp"

namespace sbx::judging {
namespace {

constexpr Hazard destroys{"infra.destroy", Risk::high, "destroys infrastructure"};
constexpr Hazard applies{"infra.apply", Risk::high, "changes live infrastructure"};
constexpr Hazard edits_state{"infra.state", Risk::high, "edits the record of what infrastructure exists"};
constexpr Hazard grants{"cloud.access", Risk::high, "changes who may use a remote service"};
constexpr Hazard deploys{"cloud.deploy", Risk::high, "replaces what a live service runs"};

constexpr std::string_view terraforms = "terraform tofu terragrunt";
constexpr std::string_view clouds =
    "gcloud az doctl hcloud linode-cli vultr-cli scw oci ibmcloud openstack aliyun heroku fly flyctl vercel "
    "netlify firebase wrangler railway cf gh glab bq vault consul nomad";
constexpr std::string_view object_stores = "gsutil s3cmd s5cmd mc rclone azcopy restic borg";

constexpr Syntax cloud_syntaxes[] = {
    {terraforms, "",
     "-chdir=directory -destroy -auto-approve -var= -var-file= -target= -out= -check -write= -dry-run",
     "text*", Syntax::verbs | Syntax::whole_words},
    {"aws", "",
     "--profile= --region= --output= --query= --endpoint-url= --recursive --delete --dry-run|--dryrun --acl= "
     "--with-decryption",
     "read*", Syntax::verbs | Syntax::client},
    {"gh glab", "",
     "-R|--repo= -t|--title= -b|--body= -m|--message= -X|--method= -H|--header= -f|--raw-field= "
     "-F|--field=upload -l|--label= -S|--search= -y|--yes --show-token",
     "read*", Syntax::verbs | Syntax::client},
    {clouds, "",
     "-n|--name= -g|--resource-group= --project= --zone= --region= -a|--app= --key-file= -y|--yes", "read*",
     Syntax::verbs | Syntax::client},
    {"pulumi cdk cdktf sam serverless sls", "", "-s|--stack= -C|--cwd= -y|--yes", "text*",
     Syntax::verbs | Syntax::client},
    {object_stores, "", "-n|--dry-run", "read*", Syntax::verbs | Syntax::client},
    {"ansible ansible-playbook", "", "-i|--inventory= -m= -a= -e= -l= --private-key= -C|--check -b|--become"},
};

constexpr Rule cloud_rules[] = {
    {terraforms, "plan", hazard::network},
    {terraforms, "... destroy|destroy-all", destroys},
    {terraforms, "... apply -destroy", destroys},
    {terraforms, "... apply|apply-all", applies},
    {terraforms, "state rm|mv|push|replace-provider !-dry-run", edits_state},
    {terraforms, "force-unlock|taint|import", edits_state},
    {terraforms, "workspace delete", edits_state},
    {terraforms, "version|show|output|graph|providers|validate !lock|mirror", hazard::reads},
    {terraforms, "state|workspace list|show", hazard::reads},
    {terraforms, "fmt -check|-write=false", hazard::dry_run},
    {"pulumi cdk cdktf sam serverless sls", "destroy|down|delete|remove", destroys},
    {"pulumi cdk cdktf sam serverless sls", "up|update|deploy", applies},
    {"pulumi", "stack|state rm|delete", edits_state},
    {"ansible ansible-playbook", "--check|--syntax-check|--list-hosts|--list-tasks|-m=ping|-m=setup",
     hazard::network},
    {"ansible ansible-playbook salt", "", applies},
    {"ansible-vault", "view|decrypt", hazard::secrets},

    {"aws", "... help $", hazard::network},
    {"aws", "--dry-run", hazard::network},
    {"aws", "... s3 rm|rb", hazard::deletes_resource},
    {"aws", "... s3 sync --delete", hazard::deletes_resource},
    {"aws",
     "... delete|delete-*|batch-delete-*|admin-delete-*|terminate-*|remove-*|deregister-*|purge-*|destroy-*|"
     "stop-*|reboot-*|release-*|detach-*|disable-*|revoke-*|schedule-key-deletion|close-account",
     hazard::deletes_resource},
    {"aws", "iam create-*|attach-*|put-*|add-*|update-*", grants},
    {"aws", "... put-bucket-policy|put-bucket-acl|put-object-acl|authorize-security-group-*|add-permission",
     grants},
    {"aws", "--acl=public*", grants},
    {"aws", "... get-secret-value|get-session-token|export-credentials", hazard::secrets},
    {"aws", "--with-decryption", hazard::secrets},
    {"aws", "configure get *secret*|*token*", hazard::secrets},
    {"aws", "... deploy|update-stack|update-function-code|update-service|change-resource-record-sets",
     deploys},
    {"aws", "configure list|list-profiles", hazard::reads},
    {"aws", "", hazard::network},

    {"gh glab", "api --method=DELETE|--method=delete", hazard::deletes_resource},
    {"gh glab", "auth token", hazard::secrets},
    {"gh glab", "auth status --show-token|-t", hazard::secrets},
    {"gh glab", "release create|upload", hazard::publishes},
    {"gh glab", "repo archive|transfer", hazard::deletes_resource},
    {"gh glab", "repo edit --visibility", grants},
    {"gh glab", "secret|ssh-key|deploy-key set|add", grants},
    {"gh glab", "search|alias|extension|config", hazard::network},
    {"gcloud az", "... print-access-token|print-identity-token|get-access-token", hazard::secrets},
    {"gcloud", "... secrets versions access", hazard::secrets},
    {"az", "keyvault secret show|download", hazard::secrets},
    {"az", "... keys list", hazard::secrets},
    {"heroku", "auth:token", hazard::secrets},
    {"vault", "... read|get", hazard::secrets},
    {"vault", "... seal|revoke|disable", hazard::deletes_resource},
    {"gcloud", "... add-iam-policy-binding|set-iam-policy|remove-iam-policy-binding", grants},
    {"gcloud", "iam service-accounts keys create", grants},
    {"az", "role|ad ... create|create-for-rbac|reset", grants},
    {"gcloud", "config list|get|get-value", hazard::reads},
    {"gcloud", "... rsync --delete-unmatched-destination-objects", hazard::deletes_resource},
    {"vercel netlify", "--prod", deploys},
    {"gcloud az fly flyctl firebase wrangler", "... deploy !--dry-run", deploys},
    {clouds,
     "... delete|delete-*|destroy|remove|rm|purge|terminate|stop|deallocate|reset|*:delete|*:destroy|"
     "*:reset|*:remove",
     hazard::deletes_resource},
    {clouds, "version|help", hazard::help},
    {clouds, "", hazard::network},

    {object_stores, "--dry-run", hazard::network},
    {object_stores, "... rm|rb|del|delete|deletefile|remove|purge|forget|prune", hazard::deletes_resource},
    {"rclone", "sync|move", hazard::deletes_resource},
    {"gsutil", "rsync -d", hazard::deletes_resource},
    {"gsutil", "iam|acl ch|set", grants},
    {object_stores, "", hazard::network},
};

}  // namespace

constinit const Area cloud_area = area_of<cloud_syntaxes, cloud_rules>;

}  // namespace sbx::judging
