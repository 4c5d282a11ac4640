// Static libraries that were compiled against glibc 2.32 or later ask this before they skip an atomic
// operation. "Perhaps not" is always a right answer.
extern "C" {
[[gnu::visibility("hidden")]] char __libc_single_threaded = 0;
}
