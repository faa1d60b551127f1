"""English words that say nothing of a subject. They are indexed, but no reason rests on them.

A small community uses even these too seldom for their frequency to give them away. In other
languages frequency is all that there is to go by.
"""

_FILLER = """
advice alternative approach avoid basic cause check clean cleanup common complete consider detail
details difference easy easier feature follow general given important improve improvement info
information interesting large main minor missing move normal option part place point proper properly
reason regarding related remove request result small solution suggestion support unexpected update
useful various
able about above actually add added adding after again against all allow almost already also always
am an and another any anybody anymore anyone anything anyway appreciate appreciated are aren around
as ask asked asking at available away back bad based be because been before being below best better
between bit both but by came can cannot cant case certain change changed cheers com come correct
correctly could couldn create created current currently day dear did didn different do does doesn
doing don done dont down due during each either else enough error etc even ever every everybody
everyone everything example fail failed fails far few find fine first fix fixed folks following for
found from further get gets getting give gives go goes going good got great guys had happen happens
has have haven having he hello help her here hey hi him his hope how however http https idea ideas
if im in instead into is isn issue issues it its just keep kind know last less let like little ll
long look looking looks lot made make makes making many may maybe me mean might more most much
multiple must my need needed needs never new next nice no non not nothing now of off ok okay old on
once one only or org other others our out over own people per please possible probably problem
problems put question questions quick quite rather re really regards right run running said same say
see seeing seem seems set several she should show showing similar simple since so some someone
something sometimes sorry specific still stuff such sure take team tell than thank thanks that the
their them then there these they thing things think this those though thought through time to too
topic tried try trying two unable under unless until up us use used user users uses using ve very
via want wanted was way ways we well were what when where whether which while who why will with
within without won wondering work worked working works would wrong www yes yet you your
"""
FILLER = frozenset(_FILLER.split())
