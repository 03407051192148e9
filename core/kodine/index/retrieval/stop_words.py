"""The words of a query that say nothing of its subject.

Code seldom holds them, so their rarity would otherwise give them the most weight.
"""

_GRAMMAR = """
    a about above actually after again against all also although always am an and another any are
    aren as at be because been before being below between both but by can cannot could couldn did
    didn do does doesn doing don done during each either else etc even ever every for from further
    had has have having he her here him his how however i if in instead into is isn it its itself
    just ll may maybe me might more most much must my no nor not now of off often on once one only
    or other our out over perhaps quite rather re really same shall she should shouldn since so some
    something still such than that the their them then there these they this those though through
    thus to too under until up us ve very via was wasn we well were what whatever when where whether
    which while who whom whose why will with within without won would wouldn yet you your
"""
_REPORTING = """
    able actual apparently appear appears behavior behaviour believe bug cause caused causes
    consider correct correctly currently describe description example expect expected fine fix fixed
    following found given go guess happen happens happy hello hi hope idea incorrect incorrectly
    issue know like look looks make makes need needs nice noticed please possible pr probably
    problem properly propose reproduce see seem seems steps suggest sure thank thanks thing things
    think ticket traceback tried try trying use used uses using want way work worked working works
    wrong
"""

STOP_WORDS = frozenset((_GRAMMAR + _REPORTING).encode().split())
