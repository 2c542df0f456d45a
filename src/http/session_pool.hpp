// A few spare sessions for each CPU. Any goroutine may use it, and none waits.
//
// Invariant: a slot owns its session, which moves in and out by one exchange.
#pragma once

#include <array>
#include <atomic>
#include <memory>

namespace weft::http {

class server_session;
class server_state;

class session_pool {
 public:
  session_pool() noexcept = default;
  session_pool(const session_pool&) = delete;
  session_pool& operator=(const session_pool&) = delete;
  ~session_pool();

  [[nodiscard]] std::unique_ptr<server_session> take(const server_state& server);
  void give_back(std::unique_ptr<server_session> session) noexcept;

 private:
  struct alignas(64) shelf {
    std::array<std::atomic<server_session*>, 8> slots{};
  };

  [[nodiscard]] shelf& nearest() noexcept;

  std::array<shelf, 32> shelves_;
};

}  // namespace weft::http
