// Actors: 1,000 accounts, each a goroutine with a mailbox. 64 tellers ask for N transfers; the paying account tells
// the paid one, which answers the teller on a channel made for that request.
// A teller has one request under way and a mailbox has room for them all, so accounts cannot deadlock.
#pragma once

#include <weft/chan.hpp>
#include <weft/wait_group.hpp>

#include <atomic>
#include <utility>
#include <vector>

#include "common/measure.hpp"

namespace bench::actors {

constexpr int64_t accounts = 1000;
constexpr int64_t tellers = 64;

enum class action { pay, receive };

struct message {
  action what;
  std::size_t payee;
  int64_t amount;
  weft::send_chan<int64_t> receipt;
};

using mailboxes = std::vector<weft::chan<message>>;

inline std::size_t payer_of(int64_t i) { return static_cast<std::size_t>(pick(3 * i, accounts)); }
inline std::size_t payee_of(int64_t i) { return static_cast<std::size_t>(pick(3 * i + 1, accounts)); }
inline int64_t amount_of(int64_t i) { return pick(3 * i + 2, 100); }

// Returns the closing balance.
inline int64_t keep_account(const mailboxes& bank, std::size_t self) {
  int64_t balance = 0;
  for (message&& mail : bank[self]) {
    if (mail.what == action::pay) {
      balance -= mail.amount;
      mail.what = action::receive;
      const std::size_t payee = mail.payee;
      bank[payee].send(std::move(mail));
    } else {
      balance += mail.amount;
      mail.receipt.send(mail.amount);
    }
  }
  return balance;
}

inline int64_t transfer(const mailboxes& bank, int64_t i) {
  const weft::chan<int64_t> receipt{1};
  bank[payer_of(i)].send({action::pay, payee_of(i), amount_of(i), receipt});
  return *receipt.recv();
}

inline double run(int64_t n) {
  const stopwatch clock;
  mailboxes bank;
  bank.reserve(accounts);
  for (int64_t i = 0; i < accounts; ++i) bank.emplace_back(tellers);
  std::vector<int64_t> balances(accounts);
  weft::wait_group open;
  for (std::size_t i = 0; i < bank.size(); ++i) open.go([&, i] { balances[i] = keep_account(bank, i); });

  std::atomic<int64_t> moved{0};
  weft::wait_group working;
  for (int64_t teller = 0; teller < tellers; ++teller) {
    working.go([&, teller] {
      int64_t sum = 0;
      for (int64_t i = teller; i < n; i += tellers) sum += transfer(bank, i);
      moved += sum;
    });
  }
  working.wait();
  for (const auto& mailbox : bank) mailbox.close();
  open.wait();
  const duration time = clock.elapsed();

  int64_t want = 0;
  for (int64_t i = 0; i < n; ++i) {
    balances[payer_of(i)] += amount_of(i);
    balances[payee_of(i)] -= amount_of(i);
    want += amount_of(i);
  }
  for (const int64_t left : balances) check(left, int64_t{0});
  check(moved.load(), want);
  return milliseconds(time);
}

}  // namespace bench::actors
