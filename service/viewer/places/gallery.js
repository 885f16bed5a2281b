/** @import { Bookmark } from "./bookmarks.js" */

/**
 * Places by the id of their list in the page.
 * @type {Record<string, Bookmark[]>}
 */
export const GALLERY = {
  "deep-places": [],
  // The names and coordinates are the presets of Aparapi's AfMandelbrot example.
  "aparapi-places": [
    { name: "Home", link: "re=0&im=0&span=4" },
    { name: "Sun", link: "re=0.13291548028923895&im=0.6706861139485726&span=1.0718e-12" },
    { name: "Spider", link: "re=-1.96878439957840865&im=0.0000000000002606&span=1.251708e-10" },
    { name: "Crystal", link: "re=0.4480950090776759&im=-0.4102090410888407&span=9.39184e-11" },
    { name: "Cell", link: "re=-0.69072294552032735&im=0.46525301043867655&span=2.4697e-12" },
    { name: "Flower", link: "re=-1.7496850068741554&im=-0.00000000122957135&span=8.77619599e-8" },
    { name: "Psyco", link: "re=-0.73795982887711955&im=-0.2191410537220277&span=9.328e-13" },
    { name: "Needlework", link: "re=-0.74992107431250975&im=0.03158224421388945&span=9.557e-13" },
    { name: "Peter", link: "re=-1.74943480112350705&im=0.0000005026487115&span=1.0412e-12" },
    { name: "Rings", link: "re=-0.2175644994300503&im=-1.114420207019479&span=7.9e-13" },
    { name: "Jellyfish", link: "re=-1.7494326807740927&im=-0.00000000000005135&span=2.4713e-12" },
  ],
};
