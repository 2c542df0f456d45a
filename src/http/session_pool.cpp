// Lending sessions, and taking them back.
#include "session_pool.hpp"

#include <sched.h>

#include "server_session.hpp"

namespace weft::http {

session_pool::~session_pool() {
  for (shelf& each : shelves_) {
    for (std::atomic<server_session*>& slot : each.slots) delete slot.load();
  }
}

session_pool::shelf& session_pool::nearest() noexcept {
  return shelves_[static_cast<std::size_t>(sched_getcpu()) % shelves_.size()];
}

// The relaxed loads only spare the exchanges that would fail.
std::unique_ptr<server_session> session_pool::take(const server_state& server) {
  for (std::atomic<server_session*>& slot : nearest().slots) {
    if (slot.load(std::memory_order_relaxed) == nullptr) continue;
    // Acquire: pairs with give_back(), and sees all that the last user did.
    std::unique_ptr<server_session> spare{slot.exchange(nullptr, std::memory_order_acquire)};
    if (spare) return spare;
  }
  return std::make_unique<server_session>(server);
}

void session_pool::give_back(std::unique_ptr<server_session> session) noexcept {
  if (!session->is_worth_keeping()) return;
  for (std::atomic<server_session*>& slot : nearest().slots) {
    if (slot.load(std::memory_order_relaxed) != nullptr) continue;
    // Pairs with take(), and with another give_back() whose session this one displaces.
    session.reset(slot.exchange(session.release(), std::memory_order_acq_rel));
    return;
  }
}

}  // namespace weft::http
