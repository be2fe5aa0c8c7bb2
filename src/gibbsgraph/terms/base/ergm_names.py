"""The names of the binary terms and operators of ergm 4.12. None is treated as a misspelling of another."""

_NAMES = """
absdiff absdiffcat altkstar asymmetric attrcov b1concurrent b1cov b1covrange b1degrange b1degree b1dsp
b1factor b1factordistinct b1mindegree b1nodematch b1sociality b1star b1starmix b1twostar b2concurrent b2cov
b2covrange b2degrange b2degree b2dsp b2factor b2factordistinct b2mindegree b2nodematch b2sociality b2star
b2starmix b2twostar balance coincidence concurrent concurrentties ctriad ctriple Curve cycle cyclicalties
ddsp degcor degcrossprod degrange degree degree1.5 density desp dgwdsp dgwesp dgwnsp diff dnsp dsp dyadcov
edgecov edges esp Exp F For geodistdist gwb1degree gwb1dsp gwb2degree gwb2dsp gwdegree gwdsp gwesp gwidegree
gwnsp gwodegree hamming I idegrange idegree idegree1.5 indices intransitive isolatededges isolates istar
kstar Label localtriangle Log m2star match meandeg mm mutual nearsimmelian nodecov nodecovrange nodefactor
nodefactordistinct nodeicov nodeicovrange nodeifactor nodeifactordistinct nodemain nodematch NodematchFilter
nodemix nodeocov nodeocovrange nodeofactor nodeofactordistinct nsp odegrange odegree odegree1.5 Offset
opentriad ostar Parametrise Parametrize Passthrough Prod Proj1 Proj2 Project receiver S sender simmelian
simmelianties smalldiff sociality Sum Symmetrize threepath threetrail transitive transitiveties triadcensus
triangle triangles tripercent ttriad ttriple twopath
"""
ERGM_TERM_NAMES = frozenset(_NAMES.split())
