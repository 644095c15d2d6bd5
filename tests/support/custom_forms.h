/* The custom forces of random models. The oracle knows each by its text, and has a formula of its own for it. */
#ifndef ERG_TESTS_CUSTOM_FORMS_H
#define ERG_TESTS_CUSTOM_FORMS_H

#define MORSE_BOND "lambda*k*(1-exp(-3*(r-rest)))^2"
#define COSINE_ANGLE "lambda*k*(cos(theta)-cos(rest))^2"
#define WAVY_TORSION "lambda*k*exp(cos(2*theta-rest))"
#define COUPLED_POINTS "lambda*k*distance(p1,p2)*(2+sin(dihedral(p1,p2,p3,p4)+rest))*angle(p2,p3,p4)"
#define TIED_CENTROIDS "lambda*k*sqrt(rest+distance(g1,g2)^2)"
#define PLAIN_ANCHOR "lambda*k*sqrt(0.1+(x-x0)^2+(y-y0)^2+(z-z0)^2)"
#define PERIODIC_ANCHOR "lambda*k*sqrt(0.1+periodicdistance(x,y,z,x0,y0,z0)^2)"
#define SOFT_PAIR "lambda*a1*a2*s*(s-1); s=1/(0.25+(r/0.27)^6)"

#endif
