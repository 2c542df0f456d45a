package main

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"yardstick/internal/harness"
)

const (
	accounts = 1000
	tellers  = 64
)

type action int

const (
	pay action = iota
	receive
)

type mail struct {
	what    action
	payee   int
	amount  int
	receipt chan<- int
}

func payerOf(i int) int  { return harness.Pick(3*i, accounts) }
func payeeOf(i int) int  { return harness.Pick(3*i+1, accounts) }
func amountOf(i int) int { return harness.Pick(3*i+2, 100) }

// keepAccount returns the closing balance.
func keepAccount(bank []chan mail, self int) int {
	balance := 0
	for m := range bank[self] {
		if m.what == pay {
			balance -= m.amount
			m.what = receive
			bank[m.payee] <- m
		} else {
			balance += m.amount
			m.receipt <- m.amount
		}
	}
	return balance
}

func transfer(bank []chan mail, i int) int {
	receipt := make(chan int, 1)
	bank[payerOf(i)] <- mail{pay, payeeOf(i), amountOf(i), receipt}
	return <-receipt
}

func actors(n int) (float64, error) {
	start := time.Now()
	bank := make([]chan mail, accounts)
	for i := range bank {
		bank[i] = make(chan mail, tellers)
	}
	var balances [accounts]int
	var open sync.WaitGroup
	for i := range bank {
		open.Go(func() { balances[i] = keepAccount(bank, i) })
	}

	var moved atomic.Int64
	var working sync.WaitGroup
	for teller := range tellers {
		working.Go(func() {
			sum := 0
			for i := teller; i < n; i += tellers {
				sum += transfer(bank, i)
			}
			moved.Add(int64(sum))
		})
	}
	working.Wait()
	for _, mailbox := range bank {
		close(mailbox)
	}
	open.Wait()
	elapsed := time.Since(start)

	want := 0
	for i := range n {
		balances[payerOf(i)] += amountOf(i)
		balances[payeeOf(i)] -= amountOf(i)
		want += amountOf(i)
	}
	if balances != [accounts]int{} {
		return 0, errors.New("an account has the wrong balance")
	}
	return harness.Milliseconds(elapsed), harness.Check(int(moved.Load()), want)
}
