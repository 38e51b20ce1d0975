"""Words that say nothing of what a product is, in English, German, French, Spanish, Italian and Dutch.

Words of one or two letters need no entry. In any language, Carl also takes the shop's own colours and sizes as plain.
"""


def _inflected(adjectives: str) -> str:
    """German adjectives with their endings."""
    return " ".join(word + ending for word in adjectives.split() for ending in ("e", "er", "es", "en", "em"))


COLOURS = """
black white grey gray red pink blue green yellow orange purple violet brown beige cream ivory gold golden silver bronze
navy teal turquoise aqua lilac mauve burgundy maroon khaki tan charcoal cyan magenta fuchsia fuschia indigo taupe
multi multicolor multicolour multicolored multicoloured
schwarz weiß grau rot rosa blau grün gelb lila braun silber türkis bunt dunkelblau hellblau anthrazit
noir noire blanc blanche gris grise rouge rose bleu bleue vert verte jaune violette marron doré dorée argent argenté
negro negra blanco blanca rojo roja azul verde amarillo amarilla naranja morado morada marrón dorado dorada plateado
nero nera bianco bianca grigio grigia rosso rossa blu azzurro giallo gialla arancione viola marrone oro argento
zwart zwarte wit witte grijs grijze rood rode roze blauw blauwe groen groene geel gele oranje paars bruin goud zilver
""" + _inflected("schwarz weiß grau rot blau grün gelb braun bunt golden silbern")

_SIZES = """
size small medium large big little mini midi maxi giant tiny tall short long wide regular extra xlarge xsmall xxl xxs
xxxl sml med lrg inch gram litre liter gallon gal quart pint lbs ounce pound dozen half single double triple
one two three four five six seven eight nine ten twelve
größe klein mittel groß lang kurz gramm zwei drei vier taille petit petite moyen moyenne grand grande deux trois quatre
talla pequeño pequeña mediano mediana dos tres cuatro taglia piccolo piccola medio media due tre quattro
maat kleine groot grote twee drie
"""

_FILLERS = """
the and with without for from not all any your our you this that its are into over under per off out non other misc
set pack packs pair piece pcs box bundle kit lot count assorted asst asstd mixed design style colour color coloured
colored light dark bright pale true plain new sale classic original premium deluxe luxury basic special edition limited
collection pro default title women womens men mens ladies unisex
der die das den dem des ein eine und mit ohne für von aus zum zur stück paar packung teilig farbe hell dunkel neu damen
herren les une pour avec sans sur par aux pièce paire couleur clair foncé nouveau nouvelle femme homme
los las una del con sin para por juego pieza paquete claro oscuro nuevo nueva mujer hombre
gli uno della dello delle dei degli alla senza pezzi confezione colore chiaro scuro nuovo nuova donna uomo
het een van voor met zonder stuk kleur licht donker nieuw nieuwe dames heren
"""

ALL = " ".join([COLOURS, _SIZES, _FILLERS, _inflected("klein groß lang kurz neu")])

# What shops call the category of products that have none.
NO_KINDS = (
    *("uncategorized", "uncategorised", "default", "all", "other", "others", "misc", "miscellaneous", "general"),
    *("none", "unknown", "sale", "new", "unkategorisiert", "allgemein", "sonstiges", "non classé", "divers", "autres"),
    *("sin categoría", "sin categorizar", "otros", "varios", "senza categoria", "altro", "geen categorie", "overig"),
)
