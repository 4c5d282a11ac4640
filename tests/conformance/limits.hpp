#pragma once

#include "tests/conformance/promise.hpp"

namespace sbx::test {

inline void check_stopped(const Box& box, const Strings& argv, const std::string& limit) {
  const Result result = box.run(argv);
  CHECK(result.code == 137);
  CHECK(mentions(result.err, "limit on " + replace_all(limit, "_", " ")));
  CHECK(mentions(result.err, limit == "temporary_files" ? "TMPDIR" : "limits." + limit));
  CHECK(box.record()["outcome"] == "limit");
  CHECK(box.record()["limit"] == limit);
}

inline Subjects subjects_named(const Strings& backends) {
  Subjects subjects = every_backend();
  std::erase_if(subjects, [&](const Subject& one) { return !contains(backends, one.backend.name); });
  return subjects;
}

// A script that starts as many of COUNT threads as it can, and ends after SECONDS.
inline std::string holds_threads(int count, std::string_view seconds) {
  return python(cat("import ctypes, time\nc = ctypes.CDLL(None); id = ctypes.c_ulong()\nfor _ in range(",
                    count, "): c.pthread_create(ctypes.byref(id), None, c.pause, None)\ntime.sleep(", seconds,
                    ")"));
}

}  // namespace sbx::test
