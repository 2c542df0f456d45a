// Httpclient fetches one URL from several goroutines for a while, and prints the rate. http_client is its twin.
package main

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

func check(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "httpclient:", err)
		os.Exit(1)
	}
}

func positive(text string) int {
	number, err := strconv.Atoi(text)
	if err != nil || number <= 0 {
		check(fmt.Errorf("%q is not a positive number", text))
	}
	return number
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func trusting(path string) *tls.Config {
	text, err := os.ReadFile(path)
	check(err)
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(text) {
		check(fmt.Errorf("%s has no certificate", path))
	}
	return &tls.Config{RootCAs: roots}
}

func fetchUntil(client *http.Client, url string, end time.Time) (count int64) {
	buffer := make([]byte, 32<<10)
	for ; time.Now().Before(end); count++ {
		response, err := client.Get(url)
		check(err)
		if response.StatusCode != http.StatusOK {
			check(fmt.Errorf("status %d", response.StatusCode))
		}
		for err == nil {
			_, err = response.Body.Read(buffer)
		}
		if err != io.EOF {
			check(err)
		}
		check(response.Body.Close())
	}
	return count
}

func main() {
	if len(os.Args) != 4 && len(os.Args) != 5 {
		fmt.Fprintln(os.Stderr, "usage: httpclient URL CONNECTIONS SECONDS [CA_FILE]")
		os.Exit(2)
	}
	url, connections, length := os.Args[1], positive(os.Args[2]), time.Duration(positive(os.Args[3]))*time.Second
	transport := &http.Transport{MaxIdleConnsPerHost: connections, DisableCompression: true}
	if len(os.Args) == 5 {
		transport.TLSClientConfig = trusting(os.Args[4])
	}
	client := &http.Client{Transport: transport}

	var total atomic.Int64
	var group sync.WaitGroup
	cpuStart, start := cpuTime(), time.Now()
	for range connections {
		group.Go(func() { total.Add(fetchUntil(client, url, start.Add(length))) })
	}
	group.Wait()
	requests := float64(total.Load())
	fmt.Printf("client/rate %.0f req/s\n", requests/time.Since(start).Seconds())
	fmt.Printf("client/per_cpu %.0f req/cpu-s\n", requests/(cpuTime()-cpuStart).Seconds())
}
