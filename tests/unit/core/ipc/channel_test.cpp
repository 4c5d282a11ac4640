#include <doctest/doctest.h>
#include <fcntl.h>
#include <sys/socket.h>

#include "core/ipc/init_messages.hpp"
#include "core/sys/files.hpp"

namespace sbx {
namespace {

TEST_CASE("a message arrives whole, whatever its size") {
  const auto [supervisor, init] = ChannelToInit::make_pair();
  for (const std::size_t size : {0, 12'001, 65'500, 65'536, 5'000'000}) {
    init.send(from_init::Finished{7, {}, {{std::string(size, 'x')}}, {std::nullopt, "text"}});
    const from_init::Finished got = supervisor.receive_only<from_init::Finished>().value();
    CHECK(got.wait_status == 7);
    CHECK((got.left.in_scratch == Strings{std::string(size, 'x')}));
    CHECK((got.git_configs == decltype(got.git_configs){std::nullopt, "text"}));
  }
}

TEST_CASE("descriptors travel beside a message, even a large one") {
  struct Parcel {
    Fd first, closed, last;
    std::string padding;
    auto fields() { return std::tie(first, closed, last, padding); }
  };
  const auto [ours, theirs] = Channel<std::variant<Parcel>, std::variant<Parcel>>::make_pair();
  for (const std::size_t size : {0, 100'000}) {
    ours.send(Parcel{memory_file("one"), Fd(), memory_file("two"), std::string(size, ' ')});
    const Parcel got = theirs.receive_only<Parcel>().value();
    CHECK(read_all(got.first.get(), 9) == "one");
    CHECK_FALSE(got.closed);
    CHECK(read_all(got.last.get(), 9) == "two");
    CHECK(got.padding.size() == size);
  }
}

TEST_CASE("a peer that says what it never should counts as gone") {
  const std::string good = pack(from_init::Message(from_init::LimitHit{"memory"}));
  const auto is_taken = [](const std::string& packet) {
    const auto [supervisor, init] = ChannelToInit::make_pair();
    REQUIRE(::send(init.fd(), packet.data(), packet.size(), 0) > 0);
    return supervisor.receive().has_value();
  };
  CHECK(is_taken(good + 'p'));
  CHECK_FALSE(is_taken(good.substr(0, good.size() - 1) + 'p'));
  CHECK_FALSE(is_taken(pack(std::size_t{99}) + 'p'));
  CHECK_FALSE(is_taken("f"));
  CHECK_FALSE(is_taken(pack(from_init::Message(from_init::Ready{memory_file("")})) + 'p'));
  CHECK_FALSE(is_taken(good + std::string(70'000, 'p')));
}

}  // namespace

}  // namespace sbx
