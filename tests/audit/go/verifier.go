// Checks Waypost's seals and proofs with Go's sumdb packages, which share no code with it.
//
// It reads one JSON object, and exits with 1 at the first fault.
package main

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

type keySet struct {
	Keys []struct{ Crv, X string }
}

type input struct {
	Jwks keySet
	// Every entry of the log, and seals of any sizes, the largest last.
	Entries []string
	Seals   []string
	// Files of evidence.
	Evidence []struct {
		Seal   string
		Events []struct {
			Position int64
			Entry    string
			Proof    tlog.RecordProof
		}
	}
}

type storage []tlog.Hash

func (stored storage) ReadHashes(indexes []int64) (hashes []tlog.Hash, err error) {
	for _, index := range indexes {
		if index >= int64(len(stored)) {
			return nil, fmt.Errorf("the log is too short")
		}
		hashes = append(hashes, stored[index])
	}
	return hashes, nil
}

func check(what string, err error) {
	if err != nil {
		fmt.Printf("%s: %v\n", what, err)
		os.Exit(1)
	}
}

func open(seal string, jwks keySet) tlog.Tree {
	origin, _, _ := strings.Cut(seal, "\n")
	var verifiers []note.Verifier
	for _, key := range jwks.Keys {
		if key.Crv == "Ed25519" {
			public, err := base64.RawURLEncoding.DecodeString(key.X)
			check("key", err)
			named, err := note.NewEd25519VerifierKey(origin, ed25519.PublicKey(public))
			check("key", err)
			verifier, err := note.NewVerifier(named)
			check("key", err)
			verifiers = append(verifiers, verifier)
		}
	}
	opened, err := note.Open([]byte(seal), note.VerifierList(verifiers...))
	check("seal", err)
	lines := strings.Split(opened.Text, "\n")
	size, err := strconv.ParseInt(lines[1], 10, 64)
	check("seal", err)
	root, err := tlog.ParseHash(lines[2])
	check("seal", err)
	return tlog.Tree{N: size, Hash: root}
}

func main() {
	var given input
	check("input", json.NewDecoder(os.Stdin).Decode(&given))

	var stored storage
	for position, entry := range given.Entries {
		hashes, err := tlog.StoredHashes(int64(position), []byte(entry), stored)
		check("entry", err)
		stored = append(stored, hashes...)
	}
	latest := open(given.Seals[len(given.Seals)-1], given.Jwks)
	for _, seal := range given.Seals {
		tree := open(seal, given.Jwks)
		root, err := tlog.TreeHash(tree.N, stored)
		check("root", err)
		if root != tree.Hash {
			check("root", fmt.Errorf("the first %d entries do not lead to it", tree.N))
		}
		proof, err := tlog.ProveTree(latest.N, tree.N, stored)
		check("prefix", err)
		check("prefix", tlog.CheckTree(proof, latest.N, latest.Hash, tree.N, tree.Hash))
	}

	proofs := 0
	for _, evidence := range given.Evidence {
		tree := open(evidence.Seal, given.Jwks)
		for _, event := range evidence.Events {
			leaf := tlog.RecordHash([]byte(event.Entry))
			check("proof", tlog.CheckRecord(event.Proof, tree.N, tree.Hash, event.Position, leaf))
			proofs++
		}
	}
	fmt.Printf("%d seals, %d proofs\n", len(given.Seals), proofs)
}
