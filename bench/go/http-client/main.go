// Http-client fetches one URL from several goroutines for a while, and prints the rate. http_client is its twin.
package main

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"yardstick/internal/harness"
)

const command = harness.Command("http-client URL CONNECTIONS SECONDS [CA_FILE]")

func trusting(path string) *tls.Config {
	text, err := os.ReadFile(path)
	command.Must(err)
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(text) {
		command.Must(fmt.Errorf("%s has no certificate", path))
	}
	return &tls.Config{RootCAs: roots}
}

func fetchUntil(client *http.Client, url string, end time.Time) (count int64) {
	buffer := make([]byte, 32<<10)
	for ; time.Now().Before(end); count++ {
		response, err := client.Get(url)
		command.Must(err)
		if response.StatusCode != http.StatusOK {
			command.Must(fmt.Errorf("status %d", response.StatusCode))
		}
		for err == nil {
			_, err = response.Body.Read(buffer)
		}
		if err != io.EOF {
			command.Must(err)
		}
		command.Must(response.Body.Close())
	}
	return count
}

func main() {
	if len(os.Args) != 4 && len(os.Args) != 5 {
		command.Refuse("wrong number of arguments")
	}
	url, connections := os.Args[1], command.Number(os.Args[2], 1)
	length := time.Duration(command.Number(os.Args[3], 1)) * time.Second
	transport := &http.Transport{MaxIdleConnsPerHost: connections, DisableCompression: true}
	if len(os.Args) == 5 {
		transport.TLSClientConfig = trusting(os.Args[4])
	}
	client := &http.Client{Transport: transport}

	var total atomic.Int64
	var group sync.WaitGroup
	cpuStart, start := harness.CPUTime(), time.Now()
	for range connections {
		group.Go(func() { total.Add(fetchUntil(client, url, start.Add(length))) })
	}
	group.Wait()
	requests := int(total.Load())
	harness.PrintResult("client/rate", harness.PerSecond(requests, time.Since(start)), "req/s")
	harness.PrintResult("client/per_cpu", harness.PerSecond(requests, harness.CPUTime()-cpuStart), "req/cpu-s")
}
