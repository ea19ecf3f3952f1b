"""One small file of each format. All but the unfolded ones hold the same two records."""

A, A_PAIRS = "GGGAAAUCCCAGA", "(((..[[))).]]"
B, B_PAIRS = "GCGUUCGCGCAAU", "(((....)))..."


def table(row, sequence, partners):
    cells = enumerate(zip(sequence, partners, strict=True), 1)
    return "".join(row.format(i, base, i - 1, (i + 1) % 14, j) for i, (base, j) in cells)


_A = A, [10, 9, 8, 0, 0, 13, 12, 3, 2, 1, 0, 7, 6]
_B = B, [10, 9, 8, 0, 0, 0, 0, 3, 2, 1, 0, 0, 0]
_CT, _BPSEQ = "{0} {1} {2} {3} {4} {0}\n", "{0} {1} {4}\n"

FOLDED = {
    "dbn": f">a\n{A}\n{A_PAIRS}\n>b\n{B}\n{B_PAIRS}\n",
    "wrapped": f">a\n{A[:7]}\n{A[7:]}\n(((..<<))).\n>>\n>b\n{B[:9]}\n{B[9:]}\n(((....)))\n...\n",
    "rnafold": f">a\n{A}\n{A_PAIRS} ( -1.20)\n>b\n{B}\n{B_PAIRS} (-12.00)\n"
    "({(,...)}),.. [-12.30]\n............. {  0.00 d=2.10}\n"
    " frequency of mfe structure in ensemble 0.5; ensemble diversity 2.10\n",
    "st": f"#Name: a\n#Length: 13\n{A}\n{A_PAIRS}\nSSSHHHHSSSEEE\nNNNNNKKNNNNKK\nS1 1..3\n"
    f"#Name: b\n{B}\n{B_PAIRS}\nSSSHHHHSSSEEE\n",
    "ct": f"13 ENERGY = -1.2 a\n{table(_CT, *_A)}13 dG = -3 [Initially -4] b\n{table(_CT, *_B)}",
    "bpseq": f"Filename: a.bpseq\nOrganism: none\n{table(_BPSEQ, *_A)}#b\n{table(_BPSEQ, *_B)}",
    "stockholm": f"# STOCKHOLM 1.0\n\na {A[:7]}-\n#=GR a SS <<<__AA.\nb {B[:7]}.\n"
    f"#=GC SS_cons (<<_____\n\na {A[7:]}\n#=GR a SS >>>:aa\nb {B[7:]}\n#=GC SS_cons >>):::\n//\n",
    "jsonl": f'{{"name": "a", "sequence": "{A}", "structure": "{A_PAIRS}", "score": null}}\n'
    f'{{"name": "b", "sequence": "{B}", "structure": "{B_PAIRS}", "score": -1.5}}\n',
}
ALIGNED = {
    "clustal": f"CLUSTAL W (1.83)\n\na {A[:7]}- 7\nb -{B[:7]} 7\n  *  **\n\na {A[7:]}\nb {B[7:]}\n",
    "maf": f"##maf version=1\n\na score=1\ns a 0 13 + 99 {A[:7]}-{A[7:]}\ns b 0 13 + 99 -{B}\n\n",
    "aligned fasta": f">a\n{A[:7]}-\n{A[7:]}\n>b\n-{B[:7]}\n{B[7:]}\n",
}
SAMPLES = FOLDED | ALIGNED | {"fasta": f">a\n{A[:7]}\n{A[7:]}\n>b\n{B}\n"}
REACTIVITIES = {
    "two columns": "1 -999\n2 0.5\n3 -0.25\n4 NA\n",
    "three columns": "1 G nan\n2 G 0.5\n3 T -0.25\n4 a -999.0\n",
    "four columns": "1\t-999.000\t0\tG\n2\t0.5\t0.1\tG\n3\t-0.25\t1\tU\n4\tNaN\tNaN\tN\n",
    "spreadsheet": 'My probing\n"position","value"\n1,\n2,0.5\n3,-0.25\n4,NA\n,\n',
    "numpy": "1.0e+00 nan\n2.0e+00 5.0e-01\n3.0e+00 -2.5e-01\n4.0e+00 -9.99e+02\n",
    "decimal commas": "1;-999\n2;0,5\n3;-0,25\n4;\n",
}


def save(folder, content, name="input"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path
