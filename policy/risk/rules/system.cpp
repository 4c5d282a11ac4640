// System administration: users, services, the firewall, disks, processes and power.
#include "policy/risk/call.hpp"
#include "policy/risk/hazards.hpp"
#include "policy/risk/rules/areas.hpp"

namespace sbx::judging {
namespace {

constexpr Hazard formats{"disk.format", Risk::critical, "erases a disk, a partition or its table"};
constexpr Hazard disks{"disk.change", Risk::high, "changes disks, volumes or swap"};
constexpr Hazard mounts{"system.mount", Risk::high, "mounts or unmounts a file system"};
constexpr Hazard accounts{"system.accounts", Risk::high, "changes users, groups or passwords"};
constexpr Hazard services{"system.services", Risk::high, "starts, stops or changes the system's services"};
constexpr Hazard firewall{"system.firewall", Risk::high, "changes the firewall"};
constexpr Hazard interfaces{"system.network", Risk::high, "changes the machine's network settings"};
constexpr Hazard kernel{"system.kernel", Risk::high, "changes the kernel, its protections or how it boots"};
constexpr Hazard schedules{"system.schedule", Risk::high, "changes or removes scheduled jobs"};
constexpr Hazard erases_logs{"system.logs", Risk::high, "erases the system's logs"};
constexpr Hazard signals{"process.signal", Risk::medium, "signals a process"};
constexpr Hazard kills_many{"process.kill-many", Risk::high, "kills processes by name, whoever started them"};
constexpr Hazard kills_all{"process.kill-all", Risk::critical, "kills init or every process"};

// The first word may be a signal (-1 is HUP); after that, -1 is every process.
void inspect_kill(Call& call) {
  const Words& words = call.words();
  if (call.arguments().has("-l|-L") || (words.size() > 1 && words[1].text() == "-0")) return;
  for (std::size_t i = 1; i < words.size(); ++i) {
    if (words[i - 1].text() == "-s" || words[i - 1].text() == "-n") continue;
    if (words[i].text() == "1" || (i > 1 && words[i].text() == "-1")) call.note(kills_all);
  }
}

constexpr std::string_view reporters =
    "uname arch id whoami groups logname users who w last uptime nproc free vmstat iostat mpstat ps pstree "
    "pgrep pidof pmap top htop lsof lscpu lsblk lsmod lspci lsusb lsmem lsns lshw lsb_release findmnt blkid "
    "modinfo netstat getent getconf locale tty printenv hostid getenforce sestatus aa-status atq sensors";
constexpr std::string_view formatters =
    "mkfs mke2fs mkswap mkdosfs mkntfs wipefs blkdiscard fdisk sfdisk cfdisk gdisk sgdisk parted";
constexpr std::string_view packet_filters =
    "iptables ip6tables iptables-nft iptables-legacy ebtables arptables";

constexpr Syntax system_syntaxes[] = {
    {reporters, "", "", "text*"},
    {"date", "", "-s|--set= -d|--date= -r|--reference= -f|--file=read -I|--iso-8601=?", "text*"},
    {"hostname", "", "-F|--file= -b|--boot", "text*"},
    {"kill", "", "-l|--list -L|--table", "text*", Syntax::whole_words, inspect_kill},
    {"pkill killall", "", "-9|-KILL|-SIGKILL -f|--full -u|--user|--euid=", "text*"},
    {"systemctl", "",
     "-H|--host= -M|--machine= -t|--type= -p|--property= -n|--lines= -o|--output= --state= --root= --user "
     "--now",
     "text*", Syntax::verbs},
    {"hostnamectl timedatectl localectl loginctl", "", "-H|--host= -M|--machine= -p|--property=", "text*"},
    {"supervisorctl", "", "-c|--configuration= -s|--serverurl= -u|--username= -p|--password=", "text*"},
    {"journalctl", "", "--vacuum-time= --vacuum-size= --vacuum-files= --rotate --flush -u|--unit=", "text*"},
    {"dmesg", "",
     "-C|--clear -c|--read-clear -n|--console-level= -D|--console-off -E|--console-on -l= -f=", "text*"},
    {"sysctl", "", "-w|--write -p|-f|--load=? --system", "text*"},
    {"crontab", "", "-u=", "text*"},
    {"ss", "", "-K|--kill -D|--diag=replace", "text*"},
    {"ip", "", "-n|-netns= -f|-family= -b|-batch=", "text*", Syntax::whole_words},
    {"ip", "netns exec", "", "text command"},
    {packet_filters, "", "-L|--list -S|--list-rules -C|--check -F|--flush -Z|--zero -t|--table=", "text*"},
    {formatters, "", "-l|--list -a|--all -t= -L= -b= -o=", "text*"},
    {"mount umount swapon swapoff losetup fsck e2fsck tune2fs smartctl hdparm badblocks cryptsetup mdadm "
     "nvme",
     "", "-a|--all", "text*"},
};

constexpr Rule system_rules[] = {
    {"loginctl", "poweroff|reboot", hazard::power},
    {"nvidia-smi", "$ !-r|-p|-e|-c|-f|-a|-l|--gpu-reset|--power-limit|--persistence-mode|--filename",
     hazard::reads},
    {"getent", "shadow|gshadow", hazard::secrets},
    {reporters, "", hazard::reads},
    {"date", "--set", hazard::configures},
    {"date", "[0-9]*", hazard::configures},
    {"hostname", "$ !--file|--boot", hazard::reads},
    {"hwclock", "$ !-w|-s|--set|--systohc|--hctosys|--adjust", hazard::reads},
    {"journalctl", "--vacuum-time|--vacuum-size|--vacuum-files|--rotate|--flush", erases_logs},
    {"dmesg", "--clear|--read-clear|--console-level|--console-off|--console-on", erases_logs},
    {"ss", "--kill", interfaces},
    {"date journalctl dmesg ss", "", hazard::reads},
    {"ldconfig", "-p|--print-cache", hazard::reads},
    {"update-alternatives alternatives", "--list|--display|--query|--get-selections", hazard::reads},
    {"hostnamectl timedatectl localectl loginctl resolvectl", "$", hazard::reads},
    {"hostnamectl timedatectl localectl loginctl resolvectl", "status|show|show-*|list-*", hazard::reads},
    {"hostname hwclock ldconfig update-alternatives alternatives hostnamectl timedatectl localectl loginctl "
     "resolvectl update-ca-certificates update-ca-trust locale-gen ntpdate",
     "", hazard::configures},

    {"shutdown", "-c|-k|--show", hazard::configures},
    {"shutdown reboot poweroff halt", "", hazard::power},
    {"init telinit", "0|6|1|s|S", hazard::power},
    {"kexec", "-e|--exec", hazard::power},
    {"systemctl", "reboot|poweroff|halt|kexec|soft-reboot|rescue|emergency|suspend|hibernate|hybrid-sleep",
     hazard::power},
    {"systemctl", "start|isolate reboot.target|poweroff.target|halt.target|rescue.target|emergency.target",
     hazard::power},
    {"systemctl", "$", hazard::reads},
    {"systemctl", "status|show|cat|list-*|is-*|get-default|show-environment|help", hazard::reads},
    {"systemctl", "--user", hazard::changes},
    {"service rc-service", "* status", hazard::reads},
    {"service", "--status-all", hazard::reads},
    {"launchctl supervisorctl", "list|status", hazard::reads},
    {"nginx", "-t|-T|-v|-V", hazard::reads},
    {"nginx", "-s", services},
    {"systemctl service rc-service rc-update update-rc.d invoke-rc.d chkconfig launchctl supervisorctl init "
     "telinit apachectl apache2ctl",
     "", services},
    {"crontab at", "-l $ !-r|-e", hazard::reads},
    {"crontab at batch atrm", "", schedules},

    {"kill", "-l|-L|-0", hazard::reads},
    {"kill renice", "", signals},
    {"killall5", "", kills_all},
    {"pkill killall", "... init|systemd|.|.[*]", kills_all},
    {"pkill killall", "", kills_many},
    {"fuser", "-k|--kill", kills_many},
    {"fuser", "", hazard::reads},

    {"passwd", "-S|--status", hazard::reads},
    {"chage", "-l|--list", hazard::reads},
    {"useradd userdel usermod adduser deluser groupadd groupdel groupmod addgroup delgroup passwd chpasswd "
     "gpasswd chage chsh chfn newusers vipw vigr visudo",
     "", accounts},

    {packet_filters, "--list|--list-rules|--check !--flush|--zero", hazard::reads},
    {packet_filters, "", firewall},
    {"iptables-save ip6tables-save", "!-f|--file", hazard::reads},
    {"ufw nft ipset", "status|list|show !*;*", hazard::reads},
    {"firewall-cmd", "--state|--list-all|--list-ports|--list-services|--get-zones|--get-active-zones",
     hazard::reads},
    {"ufw nft ipset firewall-cmd iptables-restore ip6tables-restore", "", firewall},
    {"ip tc", "-batch", interfaces},
    {"ip tc", "* $", hazard::reads},
    {"ip tc", "* show|sh|list|ls|get", hazard::reads},
    {"ifconfig iwconfig route", "$", hazard::reads},
    {"ifconfig iwconfig", "* $", hazard::reads},
    {"ethtool", "* $ !-s|-K|-G|-A|-C|-r|-E|-f", hazard::reads},
    {"arp", "!-d|-s|-f", hazard::reads},
    {"nmcli wg",
     "!up|down|add|delete|modify|set|off|on|connect|disconnect|reload|edit|import|setconf|hotspot",
     hazard::reads},
    {"ip tc ifconfig iwconfig route ethtool arp nmcli wg wg-quick ifup ifdown netplan dhclient brctl rfkill",
     "", interfaces},

    {"sysctl", "!--write|--load|--system !*=*", hazard::reads},
    {"sysctl modprobe insmod rmmod depmod kexec setenforce setsebool semanage setcap aa-disable aa-complain "
     "aa-teardown auditctl grub-install grub2-install update-grub grub-mkconfig efibootmgr update-initramfs "
     "dracut mkinitcpio",
     "", kernel},

    {"fdisk sfdisk gdisk parted", "--list", hazard::reads},
    {"sfdisk", "-d|--dump", hazard::reads},
    {"sgdisk", "-p|--print !-Z|-z|-o|-d|-n|--zap-all|--zap|--clear|--delete|--new", hazard::reads},
    {"parted", "... print !mklabel|mktable|mkpart|rm|resizepart|set", hazard::reads},
    {"wipefs", "!--all|-o|--offset", hazard::reads},
    {"wipefs", "-n|--no-act", hazard::dry_run},
    // A file system may be made in an image file, too.
    {formatters, "... *.img|*.raw !/dev/*", hazard::writes},
    {formatters, "", formats},
    {"cryptsetup", "... luksFormat|luksErase|erase", formats},
    {"nvme", "format|sanitize", formats},
    {"hdparm", "--security-erase|--security-erase-enhanced", formats},
    {"badblocks", "-w", formats},
    {"mdadm", "--zero-superblock|--create|-C", formats},
    {"zpool", "destroy|labelclear", formats},
    {"diskutil", "erase*|zeroDisk", formats},
    {"lvremove vgremove pvremove pvcreate", "", formats},
    {"lvs vgs pvs lvdisplay vgdisplay pvdisplay", "", hazard::reads},
    {"zfs zpool nvme cryptsetup", "list|status|get", hazard::reads},
    {"smartctl", "!-t|-s|--test|--set|--smart", hazard::reads},
    {"swapon", "-s|--show|--summary", hazard::reads},
    {"mount losetup", "$ !--all|-D", hazard::reads},
    {"mount umount", "", mounts},
    {"cryptsetup nvme hdparm badblocks mdadm zfs zpool btrfs diskutil smartctl swapon swapoff losetup fsck "
     "e2fsck tune2fs resize2fs xfs_repair xfs_growfs debugfs lvcreate lvextend lvreduce lvresize vgcreate "
     "dmsetup partprobe growpart",
     "", disks},
};

}  // namespace

constinit const Area system_area = area_of<system_syntaxes, system_rules>;

}  // namespace sbx::judging
