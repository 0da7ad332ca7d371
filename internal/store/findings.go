package store

import "encoding/json"

// Review is what the latest review of a finding says.
type Review string

// A finding is pending until its first review.
const (
	FindingPending    Review = "pending"
	FindingAccepted   Review = "accepted"
	FindingRejected   Review = "rejected"
	FindingDeferred   Review = "deferred"
	FindingConflicted Review = "conflicted"
)

// Backing is the strongest evidence that a finding has.
type Backing int64

// From weak to strong.
const (
	Unbacked Backing = iota
	Cited
	Tested // backed by a command that is said to pass
	Proven // backed by a command that passed when the hub ran it, and by no command that failed
)

// Source is something that a finding cites together with its hash.
type Source struct {
	Name   string `json:"name"`
	SHA256 string `json:"sha256"`
	File   bool   `json:"file,omitempty"`   // Name is a path, and the hash is our own
	Folder string `json:"folder,omitempty"` // where that path starts; empty for the mission's repository
}

// Finding is what the rules need of a finding. The rest is entry Seq of its mission.
type Finding struct {
	ID, Mission, Worker string
	Seq                 int64
	Key, Value          string
	Backing             Backing
	Sources             []Source // shared between findings, so not to be changed
	Status              Review
	SupersededBy        string
	Promoted            int64 // 0 unless the finding is promoted; higher for a later promotion, in any mission
}

// AddFinding logs e and indexes f.
func (tx *Tx) AddFinding(e Entry, repo string, f Finding) {
	at := tx.logMission(f.Mission, e)
	tx.exec(`INSERT INTO findings (mission, seq, id, repo, worker, claim_key, claim_value, backing, sources,
		status, superseded_by, reported, promoted)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, 0)`,
		f.Mission, at.seq, f.ID, repo, f.Worker, f.Key, f.Value, f.Backing, jsonOf(&f.Sources),
		f.Status, f.SupersededBy, at.id)
}

// UpdateFinding logs e and stores f's status, promotion and successor.
func (tx *Tx) UpdateFinding(e Entry, f Finding) {
	tx.logMission(f.Mission, e)
	tx.exec(`UPDATE findings SET status = $2, superseded_by = $3, promoted = $4 WHERE id = $1`,
		f.ID, f.Status, f.SupersededBy, f.Promoted)
}

// PromoteFinding logs e and makes f the latest promotion.
func (tx *Tx) PromoteFinding(e Entry, f *Finding) {
	f.Promoted = tx.logMission(f.Mission, e).id
	tx.exec(`UPDATE findings SET promoted = $2 WHERE id = $1`, f.ID, f.Promoted)
}

const (
	selectFinding = `SELECT id, mission, worker, seq, claim_key, claim_value, backing, sources,
		status, superseded_by, promoted FROM findings `
	isOpen = `promoted = 0 AND status <> 'rejected' AND superseded_by = '' `
)

// findings decodes each list of sources once, because many findings cite the same files.
func (tx *Tx) findings(query string, args ...any) (list []*Finding, err error) {
	var sources string
	decoded := map[string][]Source{}
	err = each(tx, func(row **Finding) []any {
		f := new(Finding)
		*row = f
		// database/sql fills a named type by reflection, which is slow.
		return []any{
			&f.ID, &f.Mission, &f.Worker, &f.Seq, &f.Key, &f.Value, (*int64)(&f.Backing), &sources,
			(*string)(&f.Status), &f.SupersededBy, &f.Promoted,
		}
	}, func(f *Finding) error {
		var known bool
		f.Sources, known = decoded[sources]
		if !known {
			if err := json.Unmarshal([]byte(sources), &f.Sources); err != nil {
				return err
			}
			decoded[sources] = f.Sources
		}
		list = append(list, f)
		return nil
	}, selectFinding+query, args...)
	return list, err
}

// Finding returns the finding with an id.
func (tx *Tx) Finding(id string) (*Finding, error) {
	list, err := tx.findings(`WHERE id = $1`, id)
	if err != nil {
		return nil, err
	}
	if len(list) == 0 {
		return nil, ErrNotFound
	}
	return list[0], nil
}

// Findings returns a mission's findings, oldest first.
func (tx *Tx) Findings(mission string) ([]*Finding, error) {
	return tx.findings(`WHERE mission = $1 ORDER BY seq`, mission)
}

// PromotedFindings returns a repository's promoted findings, the latest promotion first.
func (tx *Tx) PromotedFindings(repo string) ([]*Finding, error) {
	return tx.findings(`WHERE repo = $1 AND promoted > 0 ORDER BY promoted DESC`, repo)
}

// RivalFindings returns, oldest first, the findings of the other missions on m's
// repository that have a key which m uses, and are not rejected or superseded.
func (tx *Tx) RivalFindings(m Mission) ([]*Finding, error) {
	// Going by mission reads none of m's own rows when m has the repository to itself.
	return tx.findings(`WHERE mission IN (SELECT id FROM missions WHERE repo = $2 AND repo <> '' AND id <> $1)
		AND status <> 'rejected' AND superseded_by = '' AND claim_key <> ''
		AND claim_key IN (SELECT claim_key FROM findings WHERE mission = $1) ORDER BY reported`, m.ID, m.Repo)
}

// AnyPromoted reports whether a repository has a promoted finding.
func (tx *Tx) AnyPromoted(repo string) (bool, error) {
	return one(tx, column[bool], `SELECT EXISTS (SELECT 1 FROM findings WHERE repo = $1 AND promoted > 0)`, repo)
}

// OpenFindings returns the newest findings that are not promoted, rejected or
// superseded, and how many there are. An empty repo stands for all repositories.
func (tx *Tx) OpenFindings(repo string, limit int) ([]*Finding, int, error) {
	const where = `WHERE ($1 = '' OR repo = $1) AND ` + isOpen
	total, err := one(tx, column[int], `SELECT COUNT(*) FROM findings `+where, repo)
	if err != nil {
		return nil, 0, err
	}
	list, err := tx.findings(where+`ORDER BY reported DESC LIMIT $2 + 0`, repo, limit)
	return list, total, err
}

// CountOpenFindings counts a mission's open findings that are not deferred.
func (tx *Tx) CountOpenFindings(mission string) (int, error) {
	return one(tx, column[int],
		`SELECT COUNT(*) FROM findings WHERE mission = $1 AND status <> 'deferred' AND `+isOpen, mission)
}

// ClaimKeys returns the keys most lately used in m or promoted in its repository.
func (tx *Tx) ClaimKeys(m Mission, limit int) ([]string, error) {
	return all(tx, column[string], `SELECT claim_key FROM (
			SELECT claim_key, reported FROM findings WHERE mission = $1 AND status <> 'rejected'
			UNION ALL SELECT claim_key, reported FROM findings WHERE repo = $2 AND repo <> '' AND promoted > 0
		) AS used WHERE claim_key <> '' GROUP BY claim_key ORDER BY MAX(reported) DESC LIMIT $3 + 0`, m.ID, m.Repo, limit)
}
