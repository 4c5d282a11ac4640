#pragma once

#include <linux/seccomp.h>

// openpty(3) opens a master, and then its peer with ioctl(TIOCGPTPEER). A Landlock rule cannot allow that
// without the user's other terminals, so under the landlock backend the listener opens the peer instead.
namespace sbx::pty_peer {

bool is_asked_for(const seccomp_notif& request);

// Hands the peer over only if the caller holds its master. Where that cannot be shown, the call goes on to
// the kernel, and so to Landlock.
void answer(int listener, const seccomp_notif& request);

}  // namespace sbx::pty_peer
