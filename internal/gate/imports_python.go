package gate

import (
	"io/fs"
	"path"
	"slices"
	"strings"
)

var (
	pythonImport = pattern(`^from\s+([\w.]+)\s+import\b|^import\s+([^;]+)`)
	// An import under a condition is optional, or for another platform.
	pythonGuard = pattern(`^(try|except|if|elif|else|with)\b`)
	pythonFile  = pattern(`^(\w+)(\..+)?\.(py|pyi|pyx|so|pyd)$`)
	pythonBuilt = pattern(`\._|_pb2`)

	pythonManifest = pattern(`^(pyproject\.toml|setup\.(py|cfg)|Pipfile|tox\.ini|environment\.ya?ml|` +
		`(uv|poetry|pdm)\.lock|.*requirements.*\.(txt|in))$`)
	requirements = pattern(`\.(txt|in)$`)
	pythonProse  = pattern(`(?m)(^|\s)#.*|^\s*(description|keywords|sdist|\{ url)\s*=.*`)
	distribution = pattern(`[a-z][\w.-]*`)

	// The modules of every Python 3, and the tools that are there undeclared.
	pythonStandard = set(`abc aifc annotationlib antigravity argparse array ast asynchat asyncio asyncore atexit
		audioop base64 bdb binascii bisect builtins bz2 cProfile calendar cgi cgitb chunk cmath cmd code codecs codeop
		collections colorsys compileall compression concurrent configparser contextlib contextvars copy copyreg crypt csv
		ctypes curses dataclasses datetime dbm decimal difflib dis distutils doctest email encodings ensurepip enum errno
		faulthandler fcntl filecmp fileinput fnmatch fractions ftplib functools gc genericpath getopt getpass gettext glob
		graphlib grp gzip hashlib heapq hmac html http idlelib imaplib imghdr imp importlib inspect io ipaddress itertools
		json keyword lib2to3 linecache locale logging lzma mailbox mailcap marshal math mimetypes mmap modulefinder msilib
		msvcrt multiprocessing netrc nis nntplib nt ntpath nturl2path numbers opcode operator optparse os ossaudiodev
		pathlib pdb pickle pickletools pipes pkgutil platform plistlib poplib posix posixpath pprint profile profiling
		pstats pty pwd py_compile pyclbr pydoc pydoc_data pyexpat queue quopri random re readline reprlib resource
		rlcompleter runpy sched secrets select selectors shelve shlex shutil signal site smtpd smtplib sndhdr socket
		socketserver spwd sqlite3 sre_compile sre_constants sre_parse ssl stat statistics string stringprep struct
		subprocess sunau symtable sys sysconfig syslog tabnanny tarfile telnetlib tempfile termios test textwrap this
		threading time timeit tkinter token tokenize tomllib trace traceback tracemalloc tty turtle turtledemo types
		typing unicodedata unittest urllib uu uuid venv warnings wave weakref webbrowser winreg winsound wsgiref xdrlib
		xml xmlrpc zipapp zipfile zipimport zlib zoneinfo
		pip pkg_resources pytest setuptools typing_extensions`)

	// providers maps a module to the distributions that provide it under a different name.
	providers = map[string]string{
		"attr": "attrs", "botocore": "boto3", "bs4": "beautifulsoup4", "bson": "pymongo", "cv2": "opencv", "fitz": "pymupdf",
		"crypto": "pycryptodome", "cryptodome": "pycryptodomex", "dns": "dnspython", "git": "gitpython", "gi": "pygobject",
		"google": "protobuf", "googleapiclient": "google", "grpc": "grpcio", "jinja2": "flask", "markupsafe": "flask jinja2",
		"mpl_toolkits": "matplotlib", "mysqldb": "mysqlclient", "numpy": "pandas scipy", "pil": "pillow",
		"pydantic":       "fastapi",
		"rest_framework": "djangorestframework", "corsheaders": "cors", "skimage": "scikit", "sklearn": "scikit",
		"starlette": "fastapi", "urllib3": "requests", "werkzeug": "flask", "win32api": "pywin32", "win32com": "pywin32",
	}
)

func pythonImports(source string) ([]string, error) {
	if strings.Contains(source, "# /// script") { // the script is its own manifest
		return nil, nil
	}
	var names []string
	lines := linesOf(source, python)
	for i, l := range lines {
		m := pythonImport().FindStringSubmatch(l.code)
		if m == nil {
			continue
		}
		if p := parent(lines, i); p >= 0 && pythonGuard().MatchString(lines[p].code) {
			continue
		}
		for item := range strings.SplitSeq(m[1]+m[2], ",") {
			if words := strings.Fields(item); len(words) > 0 && words[0] != `\` {
				names = append(names, words[0])
			}
		}
	}
	return names, nil
}

func (t *tree) resolvesPython(dir, name string) bool {
	if module := strings.TrimLeft(name, "."); module != name {
		file := path.Join(dir, strings.Repeat("../", len(name)-len(module)-1), strings.ReplaceAll(module, ".", "/"))
		return pythonBuilt().MatchString(name) ||
			slices.ContainsFunc([]string{"", ".py", ".pyi", ".pyx"}, func(ext string) bool { return t.has(file + ext) })
	}
	top, _, _ := strings.Cut(name, ".")
	if pythonStandard[top] || pythonBuilt().MatchString("."+top) {
		return true
	}
	return slices.ContainsFunc(upward(dir), func(d string) bool { return t.declaresPython(d, top) }) || t.hasPython(top)
}

func (t *tree) declaresPython(dir, module string) bool {
	module = strings.ToLower(module)
	joined := strings.ReplaceAll(module, "_", "")
	spellings := set(providers[module] + " " + joined + " py" + joined + " " + joined + "py python" + joined)
	manifests := slices.Concat(t.in(dir, pythonManifest()), t.in(path.Join(dir, "requirements"), requirements()))
	for _, manifest := range manifests {
		text := strings.ToLower(pythonProse().ReplaceAllString(t.read(manifest), ""))
		for _, name := range distribution().FindAllString(text, -1) {
			// A module is often some words of the name: python-dateutil, psycopg2-binary.
			words := strings.FieldsFunc(name, func(r rune) bool { return r == '-' || r == '_' || r == '.' })
			for i := range words {
				for j := i; j < min(len(words), i+4); j++ {
					if run := strings.Join(words[i:j+1], ""); spellings[run] || spellings[strings.TrimRight(run, "0123456789")] {
						return true
					}
				}
			}
		}
	}
	return false
}

// hasPython looks for a module anywhere, as any folder can be on sys.path.
func (t *tree) hasPython(module string) bool {
	if t.pythonNames != nil {
		return t.pythonNames[module]
	}
	names := map[string]bool{}
	err := fs.WalkDir(t.fs, ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		if d.IsDir() && (d.Name()[0] == '.' || d.Name() == "node_modules") {
			return fs.SkipDir
		}
		if m := pythonFile().FindStringSubmatch(d.Name()); m != nil {
			for folder := range strings.SplitSeq(path.Dir(name), "/") {
				names[folder] = true
			}
			names[m[1]] = true
		}
		return nil
	})
	t.note(err)
	if err == nil {
		t.pythonNames = names
	}
	return names[module]
}
