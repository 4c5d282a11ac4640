#pragma once

#include "core/model/backend.hpp"

namespace sbx {

Backends all_backends();

// Namespaces, Landlock and seccomp, with no helper program.
const Backend& native_backend();
// Landlock and seccomp alone.
const Backend& landlock_backend();
const Backend& bubblewrap_backend();
const Backend& firejail_backend();
const Backend& docker_backend();
const Backend& podman_backend();
const Backend& none_backend();
// No sandbox either, but for --host, which a person approves instead. It is not among all_backends().
const Backend& host_backend();

}  // namespace sbx
