#include "backends/wrapped/handover.hpp"

#include "backends/wrapped/helper.hpp"
#include "core/base/pack.hpp"
#include "core/sys/files.hpp"

namespace sbx {

int write_handover(const Handover& all) { return inheritable_file(pack(all)); }

Handover read_handover(int file) { return unpack<Handover>(read_all(file, 64 << 20).value_or("")); }

}  // namespace sbx
