package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"time"
)

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func main() {
	fmt.Print("Maß 東")
	switch os.Args[1] {
	case "copy":
		text, err := os.ReadFile("Größe 京.txt")
		must(err)
		must(os.WriteFile("Maß 東.txt", append([]byte("Maß 東: "), text...), 0o644))
		for _, word := range os.Args[2:] {
			fmt.Printf("[%s]", word)
		}
		fmt.Println()
		_, err = io.Copy(os.Stdout, os.Stdin)
		must(err)
		fmt.Println(time.Unix(1700000000, 0).Format("15:04"))
	case "fail":
		fmt.Fprintln(os.Stderr, "kaputt 東")
		os.Exit(3)
	case "spin":
		must(os.WriteFile("started", nil, 0o644))
		for {
		}
	case "hoard":
		var blocks [][]byte
		for i := 0; i < 256; i++ {
			blocks = append(blocks, bytes.Repeat([]byte("x"), 8<<20))
		}
		fmt.Println(len(blocks))
	}
}
