#pragma once

#include "core/observe/listener.hpp"

namespace sbx {

// openpty(3) opens a master, and then its peer with ioctl(TIOCGPTPEER). A Landlock rule cannot allow that
// without the user's other terminals, so under the landlock backend the listener opens the peer instead.
//
// It does so only if the caller holds the master. Where that cannot be shown, the call goes on to the kernel,
// and so to Landlock.
void open_pty_peer(Notification call);

}  // namespace sbx
