// Startup starts one goroutine, waits for it and exits. Given any argument, the goroutine first sleeps for a minute.
package main

import (
	"os"
	"time"
)

func main() {
	done := make(chan struct{})
	go func() {
		if len(os.Args) > 1 {
			time.Sleep(time.Minute)
		}
		close(done)
	}()
	<-done
}
