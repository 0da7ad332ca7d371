package store

// Mission is an objective that workers report findings on.
type Mission struct {
	ID          string `json:"mission_id"`
	Objective   string `json:"objective"`
	Repo        string `json:"repo,omitempty"` // the repository whose memory the promoted findings join
	AutoPromote bool   `json:"auto_promote,omitempty"`
	Briefed     int64  `json:"-"` // the last entry that a brief has told of
}

// Worker is one agent run in a mission.
type Worker struct {
	ID          string   `json:"worker_id"`
	Assignments []string `json:"assignments"`
}

// MissionStream is the part of the log for a mission.
func MissionStream(id string) string { return "mission/" + id }

// position is where an entry is: seq in its stream, and id in the whole log.
type position struct{ id, seq int64 }

// LogMission appends e to a mission's stream. It is for entries that no table indexes.
func (tx *Tx) LogMission(mission string, e Entry) (seq int64) { return tx.logMission(mission, e).seq }

func (tx *Tx) logMission(mission string, e Entry) position {
	e.Stream = MissionStream(mission)
	tx.Log(e)
	at, err := one(tx, func(p *position) []any { return []any{&p.id, &p.seq} },
		`SELECT id, seq FROM log WHERE stream = $1 ORDER BY seq DESC LIMIT 1`, e.Stream)
	tx.fail(err)
	return at
}

// MissionEntry returns one entry of a mission's stream.
func (tx *Tx) MissionEntry(mission string, seq int64) (Entry, error) {
	return tx.EntryAt(MissionStream(mission), seq)
}

// LastMissionEntry returns the newest entry of one kind in a mission's stream.
func (tx *Tx) LastMissionEntry(mission, kind string) (Entry, error) {
	return one(tx, entryFields, selectEntry+`WHERE stream = $1 AND kind = $2 ORDER BY seq DESC LIMIT 1`,
		MissionStream(mission), kind)
}

// MissionLog returns a mission's stream, and fails at the first entry that was
// changed or that follows a missing one.
func (tx *Tx) MissionLog(mission string) ([]Entry, error) {
	entries, err := all(tx, entryFields, selectEntry+`WHERE stream = $1 ORDER BY seq`, MissionStream(mission))
	var last Entry
	for _, e := range entries {
		if err := e.follows(last); err != nil {
			return nil, err
		}
		last = e
	}
	return entries, err
}

// AddMission logs e and indexes m.
func (tx *Tx) AddMission(e Entry, m Mission) {
	tx.logMission(m.ID, e)
	tx.exec(`INSERT INTO missions (id, objective, repo, auto_promote, briefed) VALUES ($1, $2, $3, $4, 0)`,
		m.ID, m.Objective, m.Repo, m.AutoPromote)
}

// Mission returns the mission with an id.
func (tx *Tx) Mission(id string) (Mission, error) {
	return one(tx, func(m *Mission) []any { return []any{&m.ID, &m.Objective, &m.Repo, &m.AutoPromote, &m.Briefed} },
		`SELECT id, objective, repo, auto_promote, briefed FROM missions WHERE id = $1`, id)
}

// SetBriefed logs e and notes that a brief has told of the entries up to seq.
func (tx *Tx) SetBriefed(e Entry, mission string, seq int64) {
	tx.logMission(mission, e)
	tx.exec(`UPDATE missions SET briefed = $2 WHERE id = $1 AND briefed < $2`, mission, seq)
}

// PutWorker logs e and adds w to a mission, or replaces its assignments.
func (tx *Tx) PutWorker(e Entry, mission string, w Worker) {
	tx.exec(`INSERT INTO mission_workers (mission, id, seq, assignments) VALUES ($1, $2, $3, $4)
		ON CONFLICT (mission, id) DO UPDATE SET assignments = $4`,
		mission, w.ID, tx.logMission(mission, e).seq, jsonOf(&w.Assignments))
}

const selectWorker = `SELECT id, assignments FROM mission_workers WHERE mission = $1 `

func workerFields(w *Worker) []any { return []any{&w.ID, jsonOf(&w.Assignments)} }

// Worker returns one of a mission's workers.
func (tx *Tx) Worker(mission, id string) (Worker, error) {
	return one(tx, workerFields, selectWorker+`AND id = $2`, mission, id)
}

// Workers returns a mission's workers, oldest first.
func (tx *Tx) Workers(mission string) ([]Worker, error) {
	return all(tx, workerFields, selectWorker+`ORDER BY seq`, mission)
}

// AddConflict logs e, unless the mission has that conflict already, and reports whether the conflict is new.
func (tx *Tx) AddConflict(e Entry, mission, kind, id string) bool {
	known, err := one(tx, column[int],
		`SELECT COUNT(*) FROM mission_conflicts WHERE mission = $1 AND kind = $2 AND id = $3`, mission, kind, id)
	tx.fail(err)
	if known > 0 {
		return false
	}
	return tx.exec(`INSERT INTO mission_conflicts (mission, kind, id, seq) VALUES ($1, $2, $3, $4)`,
		mission, kind, id, tx.logMission(mission, e).seq) > 0
}

// Conflicts returns the entries that record a mission's conflicts of one kind.
func (tx *Tx) Conflicts(mission, kind string) ([]Entry, error) {
	return all(tx, entryFields, selectEntry+`WHERE stream = $1 AND seq IN
		(SELECT seq FROM mission_conflicts WHERE mission = $2 AND kind = $3) ORDER BY seq`,
		MissionStream(mission), mission, kind)
}

// MissionTally is a mission and how many findings it has.
type MissionTally struct {
	Mission
	Findings int
}

// MissionsWithFindings lists n missions, the one with the newest finding first.
func (tx *Tx) MissionsWithFindings(n int) ([]MissionTally, error) {
	fields := func(m *MissionTally) []any { return []any{&m.ID, &m.Objective, &m.Repo, &m.Findings} }
	return all(tx, fields, `SELECT m.id, m.objective, m.repo, f.n FROM missions AS m
		JOIN (SELECT mission, COUNT(*) AS n, MAX(reported) AS newest FROM findings GROUP BY mission) AS f ON f.mission = m.id
		ORDER BY f.newest DESC LIMIT $1 + 0`, n)
}
