#pragma once

#include <string>
#include <vector>

// Imitations of other hosts, for Launch::prepare. Each changes only the process that calls it and
// that process's children, through a seccomp filter or a mount namespace of its own.
namespace sbx::test {

void fail_calls(const std::vector<long>& numbers, int error);

// As under Docker's default profile.
void refuse_namespaces();
// As on Ubuntu 24.04: a user namespace can be made, but is good for nothing.
void refuse_mounts();
// As in Podman: with a part of /proc covered, the kernel refuses to mount another.
void cover_part_of_proc();
void remove_landlock();

// Lays a directory over DIRECTORY that holds one file, NAME. It is root's if root started the tests.
void overlay_file(const std::string& directory, const std::string& name, const std::string& content,
                  unsigned mode);

// Shows the files of LAYER on top of those in DIRECTORY.
void overlay_directory(const std::string& directory, const std::string& layer);

// 0 where the kernel has no Landlock.
long kernel_landlock_abi();

}  // namespace sbx::test
