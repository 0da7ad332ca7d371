package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/coordinate/benchmark"
)

// workloadFlags are shared by the commands that work on one workload.
type workloadFlags struct {
	reporting
	Workload string `type:"path" help:"A CoordinationBench workload. Without one, one is generated." placeholder:"FILE"`
	Seed     uint64 `default:"1" help:"The seed of the generated workload."`
	Cases    int    `default:"50" help:"How many cases the generated workload has."`
}

func (f workloadFlags) workload() (benchmark.Workload, error) {
	if f.Workload == "" {
		return benchmark.Generate(f.Seed, f.Cases)
	}
	file, err := os.Open(f.Workload)
	if err != nil {
		return benchmark.Workload{}, fmt.Errorf("%w: check --workload", err)
	}
	defer file.Close()
	return benchmark.Read(file)
}

// printOnWorkload prints what fn makes of an argument and the workload.
func printOnWorkload[T fmt.Stringer](
	f workloadFlags, arg string, fn func(string, benchmark.Workload) (T, error),
) error {
	workload, err := f.workload()
	if err != nil {
		return err
	}
	result, err := fn(arg, workload)
	if err != nil {
		return err
	}
	return f.print(result)
}

type benchmarkCmd struct {
	workloadFlags
	PrintWorkload    bool          `help:"Print the workload, and score nothing."`
	CompetitorResult []string      `sep:"none" help:"Also score a competitor's result file. Repeatable." placeholder:"NAME=PATH"`
	CompetitorRunner []string      `sep:"none" help:"Also run the program that a manifest names, and score its result. Repeatable." placeholder:"NAME=PATH"`
	RunnerTimeout    time.Duration `default:"10m" help:"How long each runner may take."`
	OutputDir        string        `type:"path" help:"Also save the report, the workload and manifest templates here." placeholder:"DIR"`
}

func (c *benchmarkCmd) Run(ctx context.Context) error {
	if c.RunnerTimeout <= 0 {
		return fmt.Errorf("--runner-timeout is %s: give a positive time, such as 10m", c.RunnerTimeout)
	}
	workload, err := c.workload()
	if err != nil {
		return err
	}
	if c.PrintWorkload {
		return json.NewEncoder(os.Stdout).Encode(workload)
	}
	entrants := benchmark.Entrants{Results: c.CompetitorResult, Runners: c.CompetitorRunner, Timeout: c.RunnerTimeout}
	result, err := benchmark.Run(ctx, workload, entrants)
	if err != nil {
		return err
	}
	if err := c.print(result); err != nil || c.OutputDir == "" {
		return err
	}
	return result.Save(c.OutputDir, workload)
}

type benchmarkAdapterCmd struct {
	ExportKit        exportKitCmd        `cmd:"" help:"Write the workload, schemas and templates for a competitor's adapter." example:"coordinate benchmark-adapter export-kit --output-dir kit"`
	ValidateManifest validateManifestCmd `cmd:"" help:"Check a runner manifest, and run nothing." example:"coordinate benchmark-adapter validate-manifest mem0=manifest.json --workload kit/coordination-workload.json"`
	ValidateResult   validateResultCmd   `cmd:"" help:"Check and score a result file." example:"coordinate benchmark-adapter validate-result mem0=result.json --workload kit/coordination-workload.json"`
}

type exportKitCmd struct {
	workloadFlags
	OutputDir string `required:"" type:"path" help:"The folder to write." placeholder:"DIR"`
}

func (c *exportKitCmd) Run() error {
	return printOnWorkload(c.workloadFlags, c.OutputDir, benchmark.ExportKit)
}

type validateManifestCmd struct {
	workloadFlags
	Competitor string `arg:"" help:"The competitor and its manifest, as NAME=PATH."`
}

func (c *validateManifestCmd) Run() error {
	return printOnWorkload(c.workloadFlags, c.Competitor, benchmark.ValidateManifest)
}

type validateResultCmd struct {
	workloadFlags
	Competitor string `arg:"" help:"The competitor and its result, as NAME=PATH."`
}

func (c *validateResultCmd) Run() error {
	return printOnWorkload(c.workloadFlags, c.Competitor, benchmark.ValidateResult)
}
